// Large blocks cost the memory that they cost alone, and what the guard holds is bounded.
#include "second_run.hpp"

using namespace guard_tests;

namespace {
const std::string guarded_program = guarded + folder + "watched_program ";
}

TEST_CASE("realloc needs no room for two large blocks, and the last is still guarded") {
  const std::string setup = with_command + GENERATE(on, thorough);
  expect_clean(setup, guarded_program + "grow-near-limit");
  expect_violation("overflow", setup, guarded_program + "grow-near-limit faulty");
}

TEST_CASE("realloc and free leave untouched pages untouched") {
  const outcome done = run(with_command + GENERATE(on, thorough), guarded_program + "untouched");
  INFO(done);
  CHECK(done.status == 0);
}

TEST_CASE("a block that grows, shrinks or wavers in small steps is rarely copied") {
  expect_clean(with_command + GENERATE(on, thorough), guarded_program + "small-steps");
}

TEST_CASE("the quarantine has one cap for all threads") {
  expect_clean(with_command + GENERATE(on, thorough), guarded_program + "threads-free-arrays");
}

TEST_CASE("empty slabs go back to the allocator") {
  expect_clean(with_command, guarded_program + "slabs-go-back");
}

TEST_CASE("threads that have ended do not keep thorough's pages") {
  expect_violation("overflow", with_command + thorough, guarded_program + "overread-after-threads");
}
