// Finding where a JSON object ends, among other output.
#pragma once

namespace triage {

struct json_nesting {
  int depth = 0;
  bool in_string = false;
  bool escaped = false;

  void take(char letter) {
    if (escaped) {
      escaped = false;
    } else if (in_string) {
      escaped = letter == '\\';
      in_string = letter != '"';
    } else {
      in_string = letter == '"';
      depth += letter == '{' || letter == '[' ? 1 : letter == '}' || letter == ']' ? -1 : 0;
    }
  }
};

}  // namespace triage
