// What `hookcheck run` has printed of a conflict, and applying its cures.
#pragma once

#include <regex>
#include <sstream>
#include <support/expect.hpp>

namespace support {

inline const std::string checked = command + "run -- ";
inline const std::string with_crash = command + "run --crash -- ";

inline std::string unwrapped(const std::string& text) {
  static const std::regex line_break{"\n {4,}"};
  return std::regex_replace(text, line_break, " ");
}

/// The report of the death, with the finding that leads it.
inline std::string last_words(const outcome& done) {
  INFO(done);
  const std::size_t verdict = done.err.find("hookcheck: crash[");
  REQUIRE(verdict != std::string::npos);
  const std::size_t count = done.err.rfind(" unchecked\n", verdict);
  return unwrapped(done.err.substr(done.err.find("hookcheck: ", count + 1)));
}

inline void expect_to_lead_with(const std::string& id, const outcome& done) {
  const std::string told = last_words(done);
  INFO(told);
  CHECK(std::regex_search(told, std::regex{"^hookcheck: (error|warning)\\[" + id + "\\]"}));
  CHECK(contains(told, "]: " + id + ": "));
  CHECK(contains(told, "  cure: "));
  CHECK_FALSE(contains(told, "--guard"));
}

inline outcome expect_quiet_end(const std::string& setup, const std::string& program,
                                const std::string& launcher = "") {
  outcome done = run(setup, program, launcher);
  INFO(done);
  CHECK(done.status == 0);
  CHECK(done.err.empty());
  return done;
}

inline outcome expect_told(const std::string& part, const std::string& setup,
                           const std::string& program, const std::string& launcher = "") {
  outcome done = run(setup, program, launcher);
  INFO(done);
  CHECK(contains(unwrapped(done.err), part));
  return done;
}

/// The lines to paste: those of the death, if there was one.
inline words printed_cures(const outcome& done) {
  const std::size_t counts = done.err.find(" unchecked\n");
  const bool has_died = contains(done.err, "hookcheck: crash[");
  std::istringstream lines{has_died ? done.err.substr(counts + 1) : done.err};
  static const std::regex cure{"  (cure|next): +((export|unset) .*)"};
  words found;
  for (std::string line; std::getline(lines, line);) {
    if (std::smatch parts; std::regex_match(line, parts, cure)) found.push_back(parts[2].str());
  }
  return found;
}

/// Each line that the report gives to paste must end both the harm and the alarm.
inline void expect_printed_cures_to_work(const outcome& done, std::size_t count,
                                         const std::string& setup, const std::string& program,
                                         const std::string& launcher = "") {
  INFO(done);
  const words cures = printed_cures(done);
  CHECK(cures.size() == count);
  for (const std::string& cure : cures) expect_quiet_end(setup + "\n" + cure, program, launcher);
}

}  // namespace support
