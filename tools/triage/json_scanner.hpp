// Finding where one of our JSON objects ends, among other output. Its callers only take away what
// a launcher or a mail has put between its parts.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace triage {

inline constexpr std::size_t largest_report = std::size_t{16} << 20;
inline constexpr int deepest_report = 32;
inline constexpr std::string_view report_start = R"({"schema":)";

class json_scanner {
 public:
  enum class state : unsigned char { open, whole, too_deep, too_large };

  /// The first letter is the opening brace.
  state take(char letter) {
    text_ += letter;
    if (escaped_) {
      escaped_ = false;
    } else if (in_string_) {
      escaped_ = letter == '\\';
      in_string_ = letter != '"';
    } else {
      in_string_ = letter == '"';
      depth_ += letter == '{' || letter == '[' ? 1 : letter == '}' || letter == ']' ? -1 : 0;
      if (depth_ == 0 || (depth_ == 1 && letter == ',')) end_of_members_ = text_.size();
    }
    if (depth_ > deepest_report) return state::too_deep;
    if (text_.size() > largest_report) return state::too_large;
    return depth_ == 0 ? state::whole : state::open;
  }

  bool is_in_string() const { return in_string_; }
  bool is_behind_backslash() const { return escaped_; }

  /// Whether the last letter has ended a member of the object.
  bool has_ended_member() const { return end_of_members_ == text_.size(); }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::size_t end_of_members_ = 0;
  int depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace triage
