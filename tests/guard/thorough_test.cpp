// Guard pages: their faults, other people's faults, and their budget.
#include "programs.hpp"

using namespace guard_tests;

namespace {
const std::string program = folder + "wrapper_program ";
}

TEST_CASE("a bad read faults on the spot, and is reported with its offset") {
  CHECK(line_after(expect_violation("overflow", thorough, program + "overread").err, "access:") ==
        "at offset 64");
  CHECK(contains(expect_violation("overflow", thorough, program + "overread-large").err,
                 "aligned to 65536"));
  expect_clean(on, program + "overread");
}

TEST_CASE("only thorough sees a write to the middle of a freed block") {
  expect_violation("use-after-free", thorough, program + "write-inside-freed");
  expect_clean(on, program + "write-inside-freed");
}

TEST_CASE("a signal that is not the guard's ends the program as it would have") {
  const outcome done = run(thorough, program + GENERATE("fault-elsewhere", "raise"));
  INFO(done);
  CHECK(done.status == 139);
  CHECK(!contains(done.err, "hookcheck"));
}

TEST_CASE("a later handler gets the faults that are not the guard's, once") {
  CHECK(expect_violation("overflow", thorough, program + "own-handler-then-overread").out.empty());
  const outcome done = run(thorough, program + "own-handler-then-fault");
  CHECK(done.status == 139);
  CHECK(done.out == "own handler\n");
}

TEST_CASE("past its budget thorough says so once, and goes on with canaries") {
  const std::string limit = GENERATE("", "ulimit -v 400000\n");
  const outcome done = run(limit + thorough, program + "many-blocks 40000");
  INFO(done);
  CHECK(done.status == 0);
  CHECK(done.err.rfind("hookcheck: note: ", 0) == 0);
  CHECK(done.err.find('\n') == done.err.size() - 1);
  expect_clean(limit + thorough, program + "many-blocks 400");
}

TEST_CASE("past the budget whole blocks are poisoned, and arrays still get guard pages") {
  CHECK(contains(run(thorough, program + "many-blocks-then-write-inside-freed 40000").err,
                 "1 byte at offset 500"));
  CHECK(
      contains(run(thorough, program + "many-blocks-then-overread 40000").err, "by a guard page"));
}
