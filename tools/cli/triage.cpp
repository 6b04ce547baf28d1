// `hookcheck triage`.
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <hookcheck/detail/self_check/destination.hpp>
#include <memory>

#include "../triage/log.hpp"
#include "commands.hpp"
#include "source_lines.hpp"

namespace {

/// False after a complaint.
bool read_log(const std::string& log, triage::log_reader& reader) {
  const bool is_input = log == "-";
  const auto fail = [&](const std::string& cause) {
    complain((is_input ? "standard input" : log) + ": " + cause);
    return false;
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{
      is_input ? stdin : std::fopen(log.c_str(), "rb"), std::fclose};
  if (file == nullptr) return fail(std::strerror(errno));
  if (is_input && hookcheck::detail::is_terminal(STDIN_FILENO))
    complain("paste the log, and end with Ctrl-D");

  std::vector<char> buffer(std::size_t{128} << 10);
  for (bool is_first = true; std::feof(file.get()) == 0; is_first = false) {
    const std::string_view part{buffer.data(),
                                std::fread(buffer.data(), 1, buffer.size(), file.get())};
    if (std::ferror(file.get()) != 0) return fail(std::strerror(errno));
    if (const std::string what = is_first ? triage::describe_foreign_file(part, log) : "";
        !what.empty())
      return fail(what);
    reader.feed(part);
  }
  return true;
}

}  // namespace

int triage_command(const std::vector<std::string>& logs, bool json) {
  triage::log_reader reader;
  std::size_t read = 0;
  for (const std::string& log : logs) {
    read += read_log(log, reader) ? 1U : 0U;
    reader.end_log();
  }
  if (read == 0) return status_bad_input;
  triage::findings found = reader.finish();
  if (logs.size() > 1) found.logs = logs;
  add_source_lines(found);
  hookcheck::detail::options to_terminal;
  to_terminal.output = "-";
  const std::string words =
      json ? triage::render_json(found) : triage::render_text(found, wants_colour(to_terminal));
  const bool has_read_all = read == logs.size() && found.unreadable_line == 0;
  return print(words) && has_read_all ? status_clean : status_bad_input;
}
