// From a damaged block to the line that wrote it, in programs as users build them.

#include "second_run.hpp"

using namespace guard_tests;

namespace {

const std::string traced = folder + "traced/";
const std::string traced_sources = support::source_root + "/tests/guard/traced/";
const std::string two_ranks =
    support::open_mpirun + " --mca btl self,vader --mca odls_base_sigkill_timeout 0 -n 2";

/// An overrun of an odd count stays within the alignment, where no guard page can see it.
void expect_traced(const std::string& file, int count, const std::string& setup,
                   const std::string& command, std::string launcher = "") {
  const auto [bug, kind] = GENERATE(table<std::string, std::string>(
      {{"overrun", "overflow"}, {"underrun", "underflow"}, {"stale", "use-after-free"}}));
  const std::string size = std::to_string(has_watchpoints() ? count : count + count % 2);
  // A stale write may be noticed only at exit, and Open MPI 4's launcher can hang if one rank dies
  // while another is in MPI_Finalize.
  if (bug == "stale" && !launcher.empty()) launcher.back() = '1';
  const outcome done = second_run(setup, command + " " + bug + " " + size, launcher);
  INFO(done);
  CHECK(done.status != 0);
  CHECK(done.err.rfind("hookcheck: error[" + kind + "]", 0) == 0);
  CHECK(done.err.find("hookcheck: error", 1) == std::string::npos);
  CHECK(!contains(done.err, "Backtrace"));
  CHECK(!contains(done.err, "Process received signal"));
  CHECK(
      contains(line_after(done.err, "written:") + "\n", marked_line("traced/" + file, "written")));
  CHECK(contains(row_of(done, "allocated"), marked_line("traced/" + file, "allocated")));
  if (bug == "stale")
    CHECK(contains(row_of(done, "freed"), marked_line("traced/" + file, "freed")));
  CHECK(!contains(row_of(done, "allocated"), "std::"));
}

struct traced_program {
  std::string name;
  std::string file;
  int count;
};

auto traced_programs() {
  return Catch::Generators::values<traced_program>({{"arrays", "arrays.c", 5},
                                                    {"vectors", "vectors.cpp", 1001},
                                                    {"fields", "fields.F90", 1000}});
}

}  // namespace

TEST_CASE("the printed line finds the write in MPI programs in C, C++ and Fortran") {
  const traced_program each = GENERATE(traced_programs());
  expect_traced(each.file, each.count, with_command, guarded + traced + each.name, two_ranks);
}

TEST_CASE("the printed line finds the write in a Python extension") {
  expect_traced("extension.c", 1001, with_command,
                guarded + "/usr/bin/python3 " + traced_sources + "uses_extension.py " + traced,
                two_ranks);
}

TEST_CASE("the printed line finds the write with the headers compiled in", "[all]") {
  const traced_program each = GENERATE(traced_programs());
  expect_traced(each.file, each.count, "", traced + each.name + "_headers", two_ranks);
}

TEST_CASE("the archive finds the write on glibc 2.17, over Open MPI's old heap", "[all]") {
  static const support::scratch unpacked;
  static const outcome unpacking =
      run("", "tar xf " + support::build_root + "/hookcheck-*.tar.gz --strip-components=1 -C " +
                  unpacked.path);
  REQUIRE(unpacking.status == 0);
  const traced_program each = GENERATE(traced_programs());
  expect_traced(each.file, each.count,
                "export PATH=" + unpacked.path +
                    "/bin:$PATH OMPI_MCA_mpi_leave_pinned=1 HOOKCHECK_IGNORE=legacy-mpi-heap",
                guarded + traced + each.name + "_2_17");
}

TEST_CASE("a large block has its stack and its damage in the first run") {
  const outcome done = run(with_command, guarded + traced + "vectors overrun 1001", two_ranks);
  INFO(done);
  CHECK(line_after(done.err, "error[overflow]:") ==
        "8 bytes were written past the end of a block of 8008");
  CHECK(contains(line_after(done.err, "where:"), "rank 1 on "));
  CHECK(line_after(done.err, "damage:") ==
        "offset 8008, the double 1.5: element 1001 of 1001, counting from 0");
  CHECK(contains(line_after(done.err, "allocated:") + "\n",
                 marked_line("traced/vectors.cpp", "allocated")));
  CHECK(contains(row_of(done, "allocated"), " main "));
}

TEST_CASE("MPI_Abort sweeps the blocks, and still ends the job with its code") {
  const outcome done = run(
      with_command, GENERATE(guarded + traced + "fields", traced + "fields_headers") + " abort 100",
      two_ranks);
  INFO(done);
  CHECK(done.status == 3);
  CHECK(contains(line_after(done.err, "found:"), "at MPI_Abort"));
  CHECK(done.err.find("hookcheck: error") == done.err.rfind("hookcheck: error"));
}

TEST_CASE("thorough has guard pages left after MPI_Init") {
  const outcome done =
      run(with_command, "hookcheck run --guard=thorough -- " + traced + "arrays overrun 200",
          two_ranks);
  INFO(done);
  CHECK(line_after(done.err, "found:") == "by a guard page");
}

TEST_CASE("a watched run of a mended program says that it saw nothing") {
  const outcome first = run(with_command, guarded + traced + "arrays overrun 5");
  std::string again = line_after(first.err, "  next:");
  const outcome done = run(with_command, again.replace(again.find("overrun"), 7, "none"));
  INFO(done);
  CHECK(done.status == 0);
  CHECK(contains(line_after(done.err, "hookcheck: note:"), "saw no bad access"));
}
