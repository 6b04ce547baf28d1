// The guard in the life of a whole process.
#include "programs.hpp"

using namespace guard_tests;

namespace {
const std::string whole = folder + "whole_program ";
const std::string wrappers = folder + "wrapper_program ";
const std::string plugins =
    " " + folder + "libguard_plugin_one.so " + folder + "libguard_plugin_other.so";
const std::string preloaded = support::preload({folder + "libguard_preload.so"});
}  // namespace

TEST_CASE("the replaced functions keep their contracts at every depth") {
  const std::string depth = GENERATE(on, thorough, off);
  for (const char* scenario : {"c-family", "bad-input", "operators", "failing-new"})
    expect_clean(depth, whole + scenario);
}

TEST_CASE("the replaced functions align and match over other allocators") {
  const std::string allocator = GENERATE(support::jemalloc, support::mimalloc, support::tcmalloc);
  for (const char* scenario : {"c-family", "bad-input", "operators"})
    expect_clean(support::preload({allocator}), whole + scenario);
}

TEST_CASE("an aligned block needs the aligned delete") {
  expect_violation("mismatched-free", on, whole + "unaligned-delete");
}

TEST_CASE("blocks are guarded before main and after it") {
  expect_violation("overflow", on, whole + "overflow-early-block");
  expect_violation("use-after-free", on, whole + "write-after-main");
  CHECK(expect_clean(on, whole + "count").out != "0\n");
  CHECK(expect_clean(off, whole + "count").out == "0\n");
}

TEST_CASE("the check at exit finds a block that is never freed, and keeps the program's output") {
  CHECK(expect_violation("overflow", on, whole + "overflow-leaked-block").out == "result\n");
}

TEST_CASE("a bad HOOKCHECK_GUARD is named, and on is used") {
  for (const std::string& command : {whole + "overflow-early-block", wrappers + "overflow-new"}) {
    const outcome done = run("export HOOKCHECK_GUARD=ful", command);
    INFO(done);
    CHECK(
        done.err.rfind("hookcheck: ignoring HOOKCHECK_GUARD='ful': the depths are on, thorough and "
                       "off\nhookcheck: error[overflow]",
                       0) == 0);
  }
}

TEST_CASE("fork is safe beside threads that allocate and verify") {
  expect_clean(GENERATE(on, thorough), whole + "forks");
}

TEST_CASE("threads that come and go share records") { expect_clean(on, whole + "many-threads"); }

TEST_CASE("under ulimit -v the guard leaves the program nearly all of its memory") {
  const std::string limit = "ulimit -v 204800; export MALLOC_ARENA_MAX=1\n";
  const std::string depth = GENERATE(on, thorough);
  const int bare = std::stoi(expect_clean(limit + off, whole + "exhaustion").out);
  CHECK(std::stoi(expect_clean(limit + depth, whole + "exhaustion").out) >= bare * 9 / 10);
}

TEST_CASE("blocks of the allocator beneath are passed on to it") {
  expect_clean(on, whole + "foreign-blocks" + plugins);
}

TEST_CASE("pointers that no allocator gave out are not") {
  const std::string allocator = GENERATE(std::string{}, support::preload({support::jemalloc}));
  for (const char* scenario : {"free-static", "free-stack", "free-wild"})
    expect_violation("invalid-free", allocator, whole + scenario);
  expect_violation("double-free", allocator, whole + "late-double-free");
}

TEST_CASE("a preloaded guard serves an unmodified program, and stands back beneath another") {
  expect_clean(preloaded, folder + "bugs_unguarded all 1000 mended");
  expect_violation("overflow", preloaded, folder + "bugs_unguarded overflow-by-1 13");
  expect_clean(preloaded, whole + "c-family");
  expect_clean(preloaded, folder + "model_runtime 1 2000");
}

TEST_CASE("Fortran's arrays are guarded") {
  const std::string depth = GENERATE(on, thorough);
  expect_clean(depth, folder + "arrays 100");
  CHECK(contains(expect_violation("overflow", depth, folder + "arrays 101").err, "800 bytes"));
}

TEST_CASE("guard_new.hpp guards new, and leaves malloc alone") {
  expect_clean(on, wrappers + "only-new-is-guarded");
  expect_violation("overflow", on, wrappers + "overflow-new");
}

TEST_CASE("at depth off the wrappers hand out the allocator's own blocks") {
  expect_clean(off, wrappers + "blocks-are-plain");
}

TEST_CASE("HOOKCHECK_NO_GUARD leaves nothing of the guard in a program") {
  const std::string list = "readelf -W --syms --sections " + folder;
  const std::string with = expect_clean("", list + "model_runtime").out;
  const std::string without = expect_clean("", list + "model_compiled_out").out;
  for (const char* trace : {"hookcheck_guard_anchor", ".note.hookcheck", "quarantine"}) {
    CHECK(contains(with, trace));
    CHECK(!contains(without, trace));
  }
}

TEST_CASE("shared objects that cannot see each other share one guard") {
  const std::string depth = GENERATE(on, thorough);
  expect_clean(depth, folder + "plugin_host trade" + plugins);
  const outcome done =
      expect_violation("double-free", depth, folder + "plugin_host free-in-both" + plugins);
  CHECK(contains(line_after(done.err, "freed:"), "libguard_plugin_one.so+0x"));
  CHECK(contains(line_after(done.err, "found:"), "libguard_plugin_other.so+0x"));
}

TEST_CASE("the examples do what they say") {
  CHECK(contains(expect_clean("", folder + "example_guard").out, "peak"));
  expect_violation("overflow", "", folder + "example_guard_whole_program");
  expect_clean("", memcheck + "--leak-check=full " + folder + "example_annotate_pool");
}
