// Running the programs of this folder, and what their endings should be.
#pragma once

#include <catch2/catch.hpp>
#include <support/paths.hpp>
#include <support/run.hpp>

#include <string>

namespace guard_tests {

using support::contains;
using support::outcome;
using support::run;

inline const std::string folder = support::build_root + "/tests/guard/";
inline const std::string on = "export HOOKCHECK_GUARD=on\n";
inline const std::string thorough = "export HOOKCHECK_GUARD=thorough\n";
inline const std::string off = "export HOOKCHECK_GUARD=off\n";
inline const std::string memcheck =
    "valgrind -q --error-exitcode=9 --soname-synonyms=somalloc=nouserintercepts ";

/// A symboliser takes longer than the rest of a short run.
inline const std::string without_symboliser = "env PATH=/nonexistent ";

/// The program must end well, and say nothing on standard error.
inline outcome expect_clean(const std::string& setup, const std::string& command) {
  outcome done = run(setup, command);
  INFO(done);
  CHECK(done.status == 0);
  CHECK(done.err.empty());
  return done;
}

/// The program must abort, with a report of `kind` as the first thing on standard error.
inline outcome expect_violation(const std::string& kind, const std::string& setup,
                                const std::string& command) {
  outcome done = run(setup, command);
  INFO(done);
  CHECK(done.status == 134);
  CHECK(done.err.rfind("hookcheck: error[" + kind + "]", 0) == 0);
  return done;
}

/// The rest of the first line that holds `label`.
inline std::string line_after(const std::string& text, const std::string& label) {
  const std::size_t at = text.find(label);
  if (at == std::string::npos) return "";
  const std::size_t begin = text.find_first_not_of(' ', at + label.size());
  return text.substr(begin, text.find('\n', begin) - begin);
}

}  // namespace guard_tests
