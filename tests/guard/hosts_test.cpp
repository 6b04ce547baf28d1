// Hosts that do what an allocator does not expect: each runs as it does alone, and its bug is seen.
#include "second_run.hpp"

using namespace guard_tests;

namespace {

const std::string alone = folder + "odd_host ";
const std::string host = guarded + alone;

void expect_run_and_checked(const std::string& scenario) {
  expect_clean("", alone + scenario);
  expect_clean(with_command, host + scenario);
  const outcome done = expect_violation("overflow", with_command, host + scenario + " faulty");
  INFO(done);
  CHECK(contains(done.err, "allocated:"));
}

}  // namespace

TEST_CASE("a child that shares its parent's memory may allocate") {
  expect_clean(with_command, host + "children " + GENERATE("vfork", "clone"));
}

TEST_CASE("taking a stack neither faults on a coroutine's, nor overruns it") {
  const std::string stack = GENERATE("heap ", "local ");
  expect_run_and_checked("coroutine " + stack + GENERATE("main", "thread"));
}

TEST_CASE("madvise on a block's pages is no overflow") {
  expect_run_and_checked(std::string{"advise "} + GENERATE("discard", "wipe"));
}

TEST_CASE("a forked worker is checked, however it ends") {
  expect_run_and_checked(std::string{"worker "} +
                         GENERATE("exit", "_exit", "execl", "execle", "execlp"));
}

TEST_CASE("a child is checked although it lacks some pages") {
  expect_clean(with_command, host + "kept-from-child");
  expect_violation("overflow", with_command, host + "kept-from-child faulty");
}

TEST_CASE("a program's own wrappers around glibc's other names are called once") {
  const outcome done = run(with_command, guarded + folder + "counting_host");
  INFO(done);
  CHECK((done.status == 0 && contains(done.err, "its heap runs unchecked")));
  CHECK(done.out == "1\n");
}

TEST_CASE("what is freed after the last check is used again") {
  const std::string setup =
      with_command + "ulimit -v 400000; export WORK_AT_THE_END=1 MALLOC_CONF=retain:false\n";
  expect_clean(setup, "env LD_PRELOAD=" + support::jemalloc + ":" +
                          support::fixture("first_maker") + " " + guarded + "true");
}

TEST_CASE("thousands of threads cost little") {
  const std::string scenario = std::string{"threads "} + GENERATE("resident", "mapped");
  const std::string setup = with_command + "export MALLOC_ARENA_MAX=1\n";
  CHECK(std::stoi(expect_clean(setup, host + scenario).out) <
        std::stoi(expect_clean(setup, alone + scenario).out) + 64);
}

TEST_CASE("a closed plugin's block is not blamed on the library that has taken its place") {
  const std::string plugins = "plugins " + support::fixture("first_maker") + " " +
                              support::fixture("second_maker") + GENERATE(" 24 ", " 5000 ");
  for (const auto& [which, name] :
       {std::pair{"0", "first_maker"}, std::pair{"1", "second_maker"}}) {
    const outcome done = expect_violation(
        "overflow", with_command,
        "env PATH=/nonexistent " + support::command + "run --guard -- " + alone + plugins + which);
    INFO(done);
    CHECK(contains(line_after(done.err, "allocated:"), name));
  }
}

TEST_CASE("a watched run stops at the write whatever is done to signals, or says that it did not") {
  const std::string way = GENERATE("blocked", "handler", "trap", "read");
  const outcome done = second_run(with_command, host + "evade " + way);
  INFO(done);
  if (way == "read") {
    CHECK(contains(line_after(done.err, "saw no bad access"), "valgrind " + alone));
  } else {
    CHECK(contains(done.err, "written:") == (way != "trap" || has_watchpoints()));
  }
}

TEST_CASE("damage that a worker finds during exit lets the program finish writing") {
  CHECK(expect_violation("overflow", with_command, host + "worker-at-exit faulty").out ==
        "last line\n");
}
