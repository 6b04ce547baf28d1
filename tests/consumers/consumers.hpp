// Building someone else's programs against hookcheck.
#pragma once

#include <support/expect.hpp>

namespace consumers {

inline const std::string sources = support::source_root + "/tests/consumers";
inline const std::string examples = support::source_root + "/examples";
inline const std::string compiled_objects = support::build_root + "/tests/consumers/objects.txt";

/// Shell lines after which CMake and Meson compile nothing that this build has compiled.
inline const std::string reuse_objects =
    "export CXX=" + sources + "/reusing-compiler COMPILED_OBJECTS=" + compiled_objects + "\n";
/// Leaves this build installed in the folder `moved`.
inline const std::string install =
    "cmake --install " + support::build_root + " --prefix $PWD/first >/dev/null; mv first moved\n";
inline const std::string by_meson = "meson setup made app/meson; ninja -C made";

/// Every one of the shell lines must succeed. Returns what they printed.
inline std::string expect_success(const std::string& lines) {
  const support::outcome done = support::run("set -eo pipefail\n" + lines, "true");
  INFO(done);
  CHECK(done.status == 0);
  return done.out;
}

/// `steps` must leave these programs in the folder `made`.
inline void expect_consumers(const std::string& steps,
                             const support::words& programs = {"consumer", "in_compiled_form",
                                                               "in_c", "in_fortran"}) {
  std::string script = reuse_objects + "cp -r " + sources + " app; cp " + examples +
                       "/self_check.{c,f90} app\n" + steps;
  for (const std::string& program : programs) {
    script += "\nmade/" + program + "; made/" + program +
              " --hookcheck 2>&1 | grep 'malloc is glibc'; LD_PRELOAD=" + support::mimalloc +
              " made/" + program + " --hookcheck=strict && exit 9";
  }
  CHECK(support::contains(expect_success(script), "glibc is live") == (programs.size() > 1));
}

}  // namespace consumers
