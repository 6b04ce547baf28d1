// The tests' own tools.
#include <catch2/catch.hpp>
#include <support/run.hpp>

using namespace support;

TEST_CASE("a time-out fails the test, also where it takes a kill to end the program") {
  const std::string setup = GENERATE("", "trap '' TERM");
  CHECK_THROWS_WITH(run(setup, "sleep 60", "", std::chrono::seconds{1}),
                    Catch::StartsWith("timed out after 1 s"));
}

TEST_CASE("a fault and a failed step are harm, and a kill from outside is not") {
  CHECK(is_harm(run("kill -SEGV $$", "true").status));
  CHECK(is_harm(run("kill -ABRT $$", "true").status));
  CHECK(is_harm(run("exit 3", "true").status));
  CHECK_FALSE(is_harm(run("kill -KILL $$", "true").status));
  CHECK_FALSE(is_harm(run("kill -TERM $$", "true").status));
  CHECK_FALSE(is_harm(run("", "./missing").status));
}
