#include "job_output.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <triage/json_scanner.hpp>
#include <triage/origin.hpp>
#include <triage/utf8_text.hpp>
#include <vector>

namespace {

using std::string_view;
constexpr std::size_t npos = string_view::npos;
using triage::json_scanner;
using triage::largest_report;
using triage::report_start;

/// The length of the launcher's tag that `line` starts with, or 0. A short one ends in a space, and
/// counts only at the start of a line.
std::size_t tag_size(string_view line, bool starts_line) {
  const triage::origin from = triage::tag_at(line);
  if (from.rank < 0 || from.tag.empty()) return 0;
  const auto size = static_cast<std::size_t>(from.tag.data() - line.data()) + from.tag.size();
  if (from.has_long_tag) return from.start == line.data() ? size : 0;
  return starts_line && line.substr(size, 1) == " " ? size + 1 : 0;
}

/// The output of one rank.
struct stream {
  json_scanner object;
  std::size_t first_line = 0;
  bool spaced = false;  ///< each part has a space behind its tag

  bool is_open() const { return !object.text().empty(); }
};

class streams {
 public:
  explicit streams(const scan_handlers& handlers) : handlers_(handlers) {}

  /// False once a limit is passed.
  bool take_line(std::size_t number, string_view line) {
    line_ = number;
    std::size_t tag = tag_size(line, true);
    if (tag == 0) return feed("", line);
    while (!line.empty()) {
      std::size_t next = line.find('[', tag);
      while (next != npos && tag_size(line.substr(next), false) == 0)
        next = line.find('[', next + 1);
      const string_view part = line.substr(tag, next == npos ? npos : next - tag);

      if (!feed(std::string{line.substr(0, tag)}, part)) return false;
      line = next == npos ? string_view{} : line.substr(next);
      tag = tag_size(line, false);
    }
    return true;
  }

  void finish() {
    for (auto& [tag, open] : streams_) give_up(open);
  }

 private:
  void close(stream& open) {
    held_ -= open.object.text().size();
    open.object = {};
  }

  void give_up(stream& open) {
    if (open.is_open())
      handlers_.failed(open.first_line,
                       "the report that starts here is cut off, or mixed with other output");
    close(open);
  }

  /// A report may start behind other output, or behind one that was cut off.
  bool feed(const std::string& tag, string_view part) {
    for (std::size_t next = 0; (next = part.find(report_start, 2)) != npos;
         part.remove_prefix(next)) {
      if (!feed_piece(tag, part.substr(0, next))) return false;
    }
    return feed_piece(tag, part);
  }

  bool feed_piece(const std::string& tag, string_view part) {
    stream& open = streams_[tag];
    if (!open.is_open()) open.spaced = !tag.empty() && part.substr(0, 2) == " {";
    if (open.spaced && part.substr(0, 1) == " ") part.remove_prefix(1);
    const bool fresh_start = part.substr(0, report_start.size()) == report_start ||
                             (part == "{" && !open.object.is_in_string());
    if (open.is_open() && (fresh_start || (tag.empty() && open.object.is_in_string())))
      give_up(open);
    for (const char letter : part) {
      if (!open.is_open()) {
        if (letter == ' ' || letter == '\t') continue;
        if (letter != '{') break;
        open.first_line = line_;
      }
      if (!take(open, letter)) return false;
    }
    if (!open.is_open()) streams_.erase(tag);
    return true;
  }

  bool take(stream& open, char letter) {
    const json_scanner::state now = open.object.take(letter);
    if (++held_ > 16 * largest_report || now > json_scanner::state::whole) {
      handlers_.failed(open.first_line,
                       now == json_scanner::state::too_deep
                           ? "nested deeper than 32 levels; the rest is not read"
                           : "a report is larger than 16 MiB; the rest is not read");
      return false;
    }
    if (now == json_scanner::state::whole) {
      handlers_.found(open.first_line, open.object.text());
      close(open);
    }
    return true;
  }

  const scan_handlers& handlers_;
  std::map<std::string, stream> streams_;
  std::size_t line_ = 0;
  std::size_t held_ = 0;
};

}  // namespace

void scan_reports(std::istream& in, const scan_handlers& handlers) {
  streams ranks{handlers};
  triage::utf8_text text;
  std::vector<char> buffer(std::size_t{64} << 10);
  std::string line;
  std::size_t number = 1;
  const auto end_line = [&] {
    string_view whole = line;
    if (whole.substr(0, 3) == "\xef\xbb\xbf") whole.remove_prefix(3);
    while (!whole.empty() && whole.back() == '\r') whole.remove_suffix(1);
    const bool goes_on = ranks.take_line(number++, whole);
    line.clear();
    return goes_on;
  };
  while (in.read(buffer.data(), static_cast<std::streamsize>(buffer.size())).gcount() > 0) {
    string_view rest = text.convert({buffer.data(), static_cast<std::size_t>(in.gcount())});
    while (!rest.empty()) {
      const string_view part = rest.substr(0, rest.find('\n'));
      line += part;
      if (number == 1 && part.find('\0') != npos)
        return handlers.failed(number, "this is not UTF-8 text; iconv converts other encodings");
      if (line.size() > largest_report)
        return handlers.failed(number, "a line is longer than 16 MiB; the rest is not read");
      if (part.size() == rest.size()) break;
      rest.remove_prefix(part.size() + 1);
      if (!end_line()) return;
    }
  }
  if (end_line()) ranks.finish();
}
