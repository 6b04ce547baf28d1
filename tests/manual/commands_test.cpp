// Every command in the manual works as typed, and prints what the manual shows.
#include <filesystem>

#include "../consumers/consumers.hpp"
#include "../site/site.hpp"
#include "page.hpp"

using namespace support;
using namespace manual;

namespace {

/// The reader has installed hookcheck, and is in a copy of the examples, beside an MPI program.
const std::string as_reader =
    "export HOME=$PWD; cmake --install " + build_root + " --prefix .local >/dev/null\n" +
    R"(cp -r .local/share/doc/hookcheck/examples/. .; mkdir bin
    for name in mpicc mpicxx; do ln -s /usr/bin/$name.openmpi bin/$name; done
    export PATH=$HOME/.local/bin:$HOME/bin:/usr/bin:/bin PKG_CONFIG_PATH=$HOME/.local/lib/pkgconfig
    cp )" +
    build_root +
    "/tests/manual/example_job app\n"
    "printf '#!/bin/sh\\nexec %s \"$@\"\\n' " +
    shell_quote(open_mpirun + " --mca btl self,vader --mca mpi_yield_when_idle 1") +
    " >bin/mpirun; chmod +x bin/mpirun\n";

/// tests/packaging types the lines that build and install it.
std::vector<step> without_building(std::vector<step> steps) {
  const auto builds = [](const step& each) { return contains(each.typed, "cmake -B"); };
  steps.erase(std::remove_if(steps.begin(), steps.end(), builds), steps.end());
  return steps;
}

}  // namespace

TEST_CASE("an ellipsis stands for any text, and nothing else does") {
  CHECK(matches("a … c\n", "a b\n  b c"));
  CHECK(matches("", "\n"));
  CHECK_FALSE(matches("a … c", "x a b c"));
  CHECK_FALSE(matches("a … c", "a b c d"));
  CHECK_FALSE(matches("ab…b", "ab"));
  CHECK_FALSE(matches("line 9", "line 10"));
  CHECK_FALSE(matches("", "noise"));
}

TEST_CASE("the README, the guides and the reference are true") {
  words pages = {"README.md"};
  for (const std::string folder : {"docs/guides/", "docs/reference/"}) {
    for (const auto& each : std::filesystem::directory_iterator{source_root + "/" + folder})
      pages.push_back(folder + each.path().filename().string());
  }
  for (const std::string& page : pages) {
    const std::vector<step> steps = without_building(steps_of(page));
    if (steps.empty() || contains(page, "slurm") || contains(page, "containers")) continue;
    INFO(page);
    expect_as_shown(steps, run(as_reader + script_of(steps), "true"));
  }
}

TEST_CASE("the guide to Slurm is true") {
  const std::vector<step> steps = steps_of("docs/guides/slurm.md");
  expect_as_shown(steps, run_under_slurm("cp " + build_root + "/tests/manual/example_job app\n" +
                                         script_of(steps)));
}

TEST_CASE("the guide to containers is true, with the archive in an image that has glibc 2.28") {
  const std::string old = conda + "/glibc-2.12";
  const std::string setup =
      "export HOME=$PWD PATH=/usr/bin:/bin:/usr/sbin:" + conda +
      "/apptainer/bin APPTAINER_USERNS=1 APPTAINER_SILENT=true\n"
      "mkdir -p root/{bin,dev,etc,lib64,proc,sys,tmp,var/tmp}; touch root/etc/{passwd,group}\n"
      "cp -a " +
      conda +
      "/glibc-2.28/*/sysroot/lib64/. root/lib64; cp /bin/busybox root/bin/sh\n"
      "apptainer build image.sif root >&2; cp " +
      build_root +
      "/hookcheck-*.tar.gz .\n"
      "cp $(find " +
      old + " -name libquadmath.a | head -1) .; " + old +
      "/bin/x86_64-conda-linux-gnu-gfortran -g -L. -static-libgfortran -static-libgcc " +
      consumers::examples + "/halo.f90 -o halo\n";
  const std::vector<step> steps = steps_of("docs/guides/containers.md");
  expect_as_shown(steps, run(setup + script_of(steps), "true", "unshare --net"));
}
