// Typing the commands of a page of the manual, and comparing what they print with what it shows.
#pragma once

#include <regex>
#include <sstream>
#include <support/expect.hpp>

namespace manual {

struct step {
  std::string typed;
  std::string shown;
  bool must_succeed;  ///< it is a whole `sh` block, which shows no output
};

inline std::vector<step> steps_of(const std::string& page) {
  std::istringstream lines{support::read_file(support::source_root + "/" + page)};
  std::vector<step> steps;
  std::string fence;
  for (std::string line; std::getline(lines, line);) {
    if (line.rfind("```", 0) == 0) {
      fence = line.substr(3);
      if (fence == "sh") steps.push_back({"", "", true});
    } else if (fence == "console" && line.rfind("$ ", 0) == 0) {
      steps.push_back({line.substr(2), "", false});
    } else if (fence == "sh" || fence == "console") {
      (fence == "sh" ? steps.back().typed : steps.back().shown) += line + "\n";
    }
  }
  return steps;
}

inline const std::string end_of_step = "@@ status ";

/// One shell runs them all. A watch id is taken from the output before, as the reader is told to.
inline std::string script_of(const std::vector<step>& steps) {
  std::string script = "last=$(mktemp)\n";
  for (const step& each : steps) {
    script += "id=$(grep -om1 -e '--watch=[0-9a-f]*' $last); failed=0\n";
    script += each.must_succeed ? "trap 'failed=1' ERR\n" : "";
    script += "{ " + std::regex_replace(each.typed, std::regex{R"(--watch=\w+)"}, "$$id") +
              "\n} >$last 2>&1 </dev/null\nfailed=$(($? | failed)); trap - ERR; cat $last; echo " +
              end_of_step + "$failed\n";
  }
  return script;
}

/// Without what differs from run to run, and without what bash says of a program that has died.
inline std::string general(std::string text) {
  text = std::regex_replace(text, std::regex{R"(\S*bash: line \d+: +\d+ [^\n]*)"}, "");
  text = std::regex_replace(text, std::regex{R"(0x\w+|\S+, pid \d+|--watch=\w+)"}, "_");
  text = std::regex_replace(text, std::regex{R"((ranks 0-1 on) [a-zA-Z][^\s)]*\b)"}, "$1 _");
  return std::regex_replace(text, std::regex{R"(\s+)"}, "");
}

/// Whether `printed` is what `shown` has, in which an ellipsis stands for any text.
inline bool matches(const std::string& shown, const std::string& printed) {
  const std::string any = "…";
  const std::string pattern = general(shown);
  const std::string text = general(printed);
  std::size_t at = 0;
  for (std::size_t begin = 0;;) {
    const std::size_t end = pattern.find(any, begin);
    const std::string part = pattern.substr(begin, end - begin);
    const bool is_last = end == std::string::npos;
    at = text.find(part, is_last ? std::max(at + part.size(), text.size()) - part.size() : at);
    if (at == std::string::npos || (begin == 0 && at != 0)) return false;
    if (is_last) return true;
    at += part.size();
    begin = end + any.size();
  }
}

/// `done` is the run of `script_of(steps)`.
inline void expect_as_shown(const std::vector<step>& steps, const support::outcome& done) {
  REQUIRE(!steps.empty());
  std::size_t begin = 0;
  for (const step& each : steps) {
    const std::size_t end = done.out.find(end_of_step, begin);
    INFO(each.typed << "\n" << done.out.substr(begin, end - begin) << done.err);
    REQUIRE(end != std::string::npos);
    CHECK((each.must_succeed ? done.out[end + end_of_step.size()] == '0'
                             : matches(each.shown, done.out.substr(begin, end - begin))));
    begin = done.out.find('\n', end) + 1;
  }
}

}  // namespace manual
