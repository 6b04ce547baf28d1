// hookcheck inside other people's tests.
#include <support/expect.hpp>

using namespace support;

TEST_CASE("Catch2 matchers and the guard scope pass, and fail with the cause") {
  const std::string tests =
      build_root + "/tests/consumers/with_catch2_" + GENERATE(by_tier({"2 "}, {"3 "}));
  CHECK(contains(run("", tests).out, "All tests passed (4 assertions in 2 test cases)"));
  CHECK(contains(run(preload({mimalloc}), tests).out, "error[misaligned-allocation]"));
  const outcome failed = run("", tests + "overruns,leaks");
  INFO(failed);
  CHECK(failed.status < 128);
  CHECK(contains(failed.out, "hookcheck: error[overflow]"));
  CHECK(contains(failed.out, "leaked 24 bytes in 1 guarded block"));
  CHECK(contains(failed.out, "allocated: leaking_helper()"));
  CHECK(contains(failed.out, "2 failed"));
  CHECK(!contains(failed.out, "guarded nothing"));
  CHECK(contains(run("", tests + "'guards nothing'").out, "this scope guarded nothing"));
}

TEST_CASE("a report reads well in a GoogleTest assertion") {
  const std::string tests = build_root + "/tests/downstream/scoped_googletest";
  CHECK(run("", tests).status == 0);
  const outcome failed = run(preload({mimalloc}) + "\nexport HOOKCHECK_GUARD=off", tests);
  CHECK(failed.status == 1);
  CHECK(contains(failed.out, "\nhookcheck: error[misaligned-allocation]"));
  CHECK(contains(failed.out, "\n  cure:  unset LD_PRELOAD\n"));
}
