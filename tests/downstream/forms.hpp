// Starting a program of this folder in each of its forms.
#pragma once

#include "../guard/second_run.hpp"

namespace downstream {

using namespace guard_tests;

inline const std::string built = support::build_root + "/tests/downstream/";

inline auto each_form() {
  return Catch::Generators::values<std::string>({"plain", "header_only", "compiled"});
}

/// What a setting is called for `run`, and for a program that has the guard compiled in.
struct setting {
  std::string flags;
  std::string variables;
};

/// A space follows it.
inline std::string line_for(const std::string& program, const std::string& form,
                            const setting& with = {}) {
  const std::string start = form == "plain" ? support::command + "run --guard " + with.flags + " --"
                                            : "env " + with.variables;
  return start + " " + built + program + "_" + form + " ";
}

/// "arrays.f90:12", for the line of a source in this folder that has `[label]`.
inline std::string line_of(const std::string& source, const std::string& label) {
  return marked_line("../downstream/" + source, label);
}

inline std::size_t count_of(const std::string& whole, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = whole.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

}  // namespace downstream
