#include "log.hpp"

#include <elf.h>

#include <algorithm>
#include <hookcheck/detail/sys/shell_word.hpp>

#include <nlohmann/json.hpp>

#include "anchors.hpp"

namespace triage {

std::string describe_foreign_file(string_view start, const std::string& path) {
  arena memory;
  const std::string word = path == "-" ? "FILE" : std::string{shell_word(memory, path)};
  if (start.size() >= EI_NIDENT + 2 && start.substr(0, SELFMAG) == ELFMAG) {
    const char type = start[start[EI_DATA] == ELFDATA2MSB ? EI_NIDENT + 1 : EI_NIDENT];
    return type == ET_CORE
               ? "this is a core file, not a log; for its backtrace: gdb -batch -ex bt PROGRAM " +
                     word + " | hookcheck triage"
               : "this is a program or a library, not a log";
  }
  constexpr std::pair<string_view, const char*> packers[] = {
      {"\x1f\x8b", "gzip -dc"},    {"\xfd\x37zXZ", "xz -dc"},  {"\x28\xb5\x2f\xfd", "zstd -dc"},
      {"BZh?1AY&SY", "bzip2 -dc"}, {"PK\x03\x04", "unzip -p"}, {"\x04\x22\x4d\x18", "lz4 -dc"}};
  for (const auto& [mark, tool] : packers) {
    const auto fits = [](char wanted, char given) { return wanted == '?' || wanted == given; };
    if (start.size() >= mark.size() && std::equal(mark.begin(), mark.end(), start.begin(), fits))
      return std::string{"this is compressed; read it with: "} + tool + " " + word +
             " | hookcheck triage";
  }
  // Such a file would be read as one without a crash.
  if (start.size() >= 8 && std::count(start.begin(), start.begin() + 8, 0) == 4 &&
      start[0] != start[1] && start[0] != '\xff' && start[0] != '\xfe')
    return "this is not UTF-8, and has no byte-order mark; if it is UTF-16, read it with: iconv "
           "-f " +
           std::string{start[0] == 0 ? "UTF-16BE " : "UTF-16LE "} + word + " | hookcheck triage";
  return "";
}

log_reader::log_reader() {
  for (const reader& format : readers()) records_.enlist(*format.by);
}

void log_reader::feed(string_view bytes) { scanner_->feed(text_.convert(bytes)); }

bool log_reader::take_violations(const nlohmann::json& violations, std::uint64_t line) {
  records_.set_line_counter([line] { return line; });
  last_line_taken_ = line;
  bool are_known = true;
  for (const nlohmann::json& each : violations)
    are_known = read_saved_violation(each, {}, records_) && are_known;
  return are_known;
}

void log_reader::end_log() {
  scanner_->finish();
  lines_ += scanner_->lines() + std::exchange(last_line_taken_, 0);
  scanner_.emplace(records_);
  text_ = {};
}

findings log_reader::finish() {
  end_log();
  return {tally_.finish(),
          {},
          lines_,
          tally_.left_out(),
          tally_.other_signal(),
          tally_.idle_threads(),
          records_.unreadable_line()};
}

}  // namespace triage
