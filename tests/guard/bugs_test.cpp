// The fifteen bugs, at each depth and under Memcheck.
#include "programs.hpp"

using namespace guard_tests;

namespace {

enum needs { needs_on, needs_thorough, needs_memcheck };

struct bug {
  std::string name;
  std::string kind;
  needs least;
  std::string memcheck_says;  ///< empty if the guard speaks first
};

const bug bugs[] = {
    {"overflow-by-1", "overflow", needs_on, "0 bytes after a block of size"},
    {"overflow-by-64", "overflow", needs_on, "0 bytes after a block of size"},
    {"underflow", "underflow", needs_on, "1 bytes before a block of size"},
    {"overread", "overflow", needs_thorough, "Invalid read"},
    {"read-after-free", "use-after-free", needs_thorough, "Invalid read"},
    {"write-after-free", "use-after-free", needs_on, "Invalid write"},
    {"double-free", "double-free", needs_on, ""},
    {"invalid-free", "invalid-free", needs_on, ""},
    {"interior-free", "invalid-free", needs_on, ""},
    {"new-then-free", "mismatched-free", needs_on, ""},
    {"array-new-then-delete", "mismatched-free", needs_on, ""},
    {"stale-after-realloc", "use-after-free", needs_on, "Invalid write"},
    {"wrong-sized-delete", "mismatched-free", needs_on, ""},
    {"aligned-overflow", "overflow", needs_on, "0 bytes after a block of size"},
    {"uninitialised-read", "", needs_memcheck, "depends on uninitialised value"},
};

const std::string sizes[] = {"13", "24", "64", "1000", "4096", "70001", "4194304", "6000013"};

std::string commit(const std::string& name, const std::string& size) {
  return folder + "bugs " + name + " " + size;
}

void expect_named_up_to(needs depth, const std::string& setup) {
  for (const std::string& size : sizes) {
    expect_clean(setup, commit("all", size) + " mended");
    for (const bug& each : bugs) {
      if (each.least > depth) continue;
      const outcome done =
          expect_violation(each.kind, setup, without_symboliser + commit(each.name, size));
      INFO(done);
      if (each.name != "invalid-free")
        CHECK(contains(line_after(done.err, "block:"), ", " + size + " bytes"));
    }
  }
}

void expect_named_under_memcheck(const std::string& size) {
  expect_clean("", memcheck + "--leak-check=full " + folder + "bugs all " + size + " mended");
  for (const bug& each : bugs) {
    const outcome done = run("", memcheck + commit(each.name, size));
    INFO(done);
    CHECK(done.status != 0);
    CHECK(contains(done.err, each.memcheck_says.empty() ? "hookcheck: error[" + each.kind
                                                        : each.memcheck_says));
  }
}

}  // namespace

TEST_CASE("on names twelve bugs at every size, and none once they are mended") {
  expect_named_up_to(needs_on, on);
}

TEST_CASE("on names them over jemalloc and mimalloc too") {
  expect_named_up_to(needs_on, support::preload({GENERATE(support::jemalloc, support::mimalloc)}));
}

TEST_CASE("thorough names fourteen") { expect_named_up_to(needs_thorough, thorough); }

TEST_CASE("under Memcheck all fifteen are named in a small block") {
  expect_named_under_memcheck("13");
}
TEST_CASE("under Memcheck all fifteen are named in a large block", "[all]") {
  expect_named_under_memcheck("4194304");
}

TEST_CASE("off names nothing") { expect_clean(off, folder + "bugs wrong-sized-delete 24"); }

TEST_CASE("a report gives the damage, and without lines a command that resolves its places") {
  const outcome done = expect_violation("use-after-free", "export PMI_RANK=7",
                                        without_symboliser + folder + "bugs write-after-free 24");
  INFO(done);
  CHECK(contains(line_after(done.err, "where:"), "rank 7 on "));
  CHECK(line_after(done.err, "damage:") == "1 byte at offset 0: 0x0");
  CHECK(line_after(done.err, "found:") == "at exit");
  const outcome lookup = run("", line_after(done.err, "resolve:"));
  for (const auto& [label, function] :
       {std::pair{"allocated:", "make_block"}, std::pair{"freed:", "drop_block"}}) {
    CHECK(contains(line_after(done.err, label), function));
    CHECK(contains(line_after(done.err, label), " bugs+0x"));
    CHECK(contains(lookup.out, function));
  }
}

TEST_CASE("the guard works on aarch64 and ppc64le", "[all]") {
  const auto [cpu, emulator] = GENERATE(
      table<std::string, std::string>({{"aarch64", "aarch64"}, {"powerpc64le", "ppc64le"}}));
  const std::string program =
      "qemu-" + emulator + " -L /usr/" + cpu + "-linux-gnu " + folder + "bugs_" + cpu;
  expect_clean(on, program + " all 1000 mended");
  expect_violation("overflow", on, program + " overflow-by-1 13");
  const outcome done =
      expect_violation("use-after-free", thorough, program + " read-after-free 13");
  CHECK(contains(line_after(done.err, "accessed:"), "branch_on"));
}
