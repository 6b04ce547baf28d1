#include "report_scanner.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

namespace {

using std::string_view;
constexpr std::size_t npos = string_view::npos;
constexpr string_view report_start = R"({"schema":)";

/// The length of the "[1,0]<stdout>:" of Open MPI that `rest` starts with, or 0.
std::size_t open_mpi_tag(string_view rest) {
  const string_view head = rest.substr(0, 120);
  const std::size_t close = head.find(']');
  if (head.empty() || head[0] != '[' || close == npos ||
      head.substr(1, close).find_first_of("[\"") != npos)
    return 0;
  const string_view stream = head.substr(close + 1, 9);
  return stream == "<stdout>:" || stream == "<stderr>:" ? close + 10 : 0;
}

/// The length of the "[0] " of Hydra or the " 0: " of srun that `line` starts with, or 0.
std::size_t numbered_tag(string_view line) {
  const bool bracket = !line.empty() && line[0] == '[';
  const std::size_t digits = bracket ? 1 : line.find_first_not_of(' ');
  const std::size_t end = digits == npos ? npos : line.find_first_not_of("0123456789", digits);
  return end != npos && end > digits && line.substr(end, 2) == (bracket ? "] " : ": ") ? end + 2
                                                                                       : 0;
}

struct stream {
  std::string object;
  std::size_t first_line = 0;
  int depth = 0;
  bool in_string = false;
  bool escaped = false;
  bool spaced = false;  ///< each part has a space behind its tag, as from Open MPI 5
};

class scanner {
 public:
  explicit scanner(const scan_handlers& handlers) : handlers_(handlers) {}

  /// False once a limit is passed.
  bool take_line(std::size_t number, string_view line) {
    line_ = number;
    std::size_t tag = std::max(open_mpi_tag(line), numbered_tag(line));
    if (tag == 0) return feed("", line);
    while (!line.empty()) {
      std::size_t next = line.find('[', tag);
      while (next != npos && open_mpi_tag(line.substr(next)) == 0) next = line.find('[', next + 1);
      const string_view part = line.substr(tag, next == npos ? npos : next - tag);

      if (!feed(std::string{line.substr(0, tag)}, part)) return false;
      line = next == npos ? string_view{} : line.substr(next);
      tag = open_mpi_tag(line);
    }
    return true;
  }

  void finish() {
    for (auto& [tag, open] : streams_) give_up(open);
  }

 private:
  void give_up(stream& open) {
    if (open.depth != 0)
      handlers_.failed(open.first_line,
                       "the report that starts here is cut off, or mixed with other output");
    held_ -= open.object.size();
    open = {};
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
    if (open.depth == 0) open.spaced = !tag.empty() && part.substr(0, 2) == " {";
    if (open.spaced && part.substr(0, 1) == " ") part.remove_prefix(1);
    const bool fresh_start =
        part.substr(0, report_start.size()) == report_start || (part == "{" && !open.in_string);
    if (open.depth != 0 && (fresh_start || (tag.empty() && open.in_string))) give_up(open);
    for (const char letter : part) {
      if (open.depth == 0) {
        if (letter == ' ' || letter == '\t') continue;
        if (letter != '{') break;
        open.first_line = line_;
      }
      if (!take(open, letter)) return false;
    }
    if (open.depth == 0) streams_.erase(tag);
    return true;
  }

  bool take(stream& open, char letter) {
    open.object += letter;
    ++held_;
    if (open.escaped) {
      open.escaped = false;
    } else if (open.in_string) {
      open.escaped = letter == '\\';
      open.in_string = letter != '"';
    } else {
      open.in_string = letter == '"';
      open.depth += letter == '{' || letter == '[' ? 1 : letter == '}' || letter == ']' ? -1 : 0;
    }
    if (open.depth > deepest_report || open.object.size() > largest_report ||
        held_ > 16 * largest_report) {
      handlers_.failed(open.first_line,
                       open.depth > deepest_report
                           ? "nested deeper than 32 levels; the rest is not read"
                           : "a report is larger than 16 MiB; the rest is not read");
      return false;
    }
    if (open.depth == 0) {
      handlers_.found(open.first_line, open.object);
      give_up(open);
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
  scanner reports{handlers};
  static std::vector<char> buffer(largest_report + 2);
  for (std::size_t number = 1;
       in.getline(buffer.data(), static_cast<std::streamsize>(buffer.size())) || in.gcount() > 0;
       ++number) {
    string_view line{buffer.data(), static_cast<std::size_t>(in.gcount()) - (in.good() ? 1 : 0)};
    if (number == 1 && line.find('\0') != npos)
      return handlers.failed(number, "this is not UTF-8 text");
    if (in.fail())
      return handlers.failed(number, "a line is longer than 16 MiB; the rest is not read");
    if (line.substr(0, 3) == "\xef\xbb\xbf") line.remove_prefix(3);
    while (!line.empty() && line.back() == '\r') line.remove_suffix(1);
    if (!reports.take_line(number, line)) return;
  }
  reports.finish();
}
