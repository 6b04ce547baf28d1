// Running shell lines in Debian 13. They see the source folder, the build folder and conda-forge's
// environments at their own paths, read-only, and have this build's `hookcheck` on their PATH.
#pragma once

#include <support/expect.hpp>

namespace support {

/// As root, in an empty folder. `starter` is put in front of the shell.
inline outcome run_at_site(const std::string& lines, const std::string& starter = "") {
  return run("", source_root + "/tests/site/enter " + conda + "/site " + source_root + " " +
                     build_root + " " + conda + " -- " + starter + " bash -c " +
                     shell_quote("PATH=" + build_root + "/bin:$PATH\n" + lines));
}

/// As an ordinary user, on the login node of a Slurm whose two nodes are joined by TCP.
inline outcome run_under_slurm(const std::string& lines) {
  return run_at_site(
      "export UCX_TLS=self,sm,tcp UCX_NET_DEVICES=lo OMPI_MCA_btl_tcp_if_include=lo\n" + lines,
      source_root + "/tests/site/with-slurm");
}

}  // namespace support
