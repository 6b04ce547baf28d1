// Building the small programs and libraries of a conflict as their authors would.
#pragma once

#include "printed.hpp"

namespace support {

inline const std::string inputs = source_root + "/tests/conflicts/inputs";

/// A folder with `./host` and what `lines` build. They have the sources in `$IN`, the flags for a
/// library in `$SHARED`, and those to link with one in this folder in `$HERE`.
struct workshop {
  explicit workshop(const std::string& lines) {
    const outcome done =
        run(enter + "export IN=" + inputs + " SHARED='-shared -fPIC' HERE=\"-L. -Wl,-rpath,$PWD\"",
            "bash -ec " + shell_quote("gcc $IN/host.c -o host\n" + lines));
    INFO(done);
    REQUIRE(done.status == 0);
  }

  scratch folder;
  std::string enter = "cd " + folder.path + "\n";
};

}  // namespace support
