// hookcheck in GoogleTest. Link with -lgtest -lgtest_main.
#include <gtest/gtest.h>

#include <hookcheck/guard.hpp>
#include <hookcheck/guard_malloc.hpp>  // in one source file of the tests
#include <hookcheck/hookcheck.hpp>
#include <vector>

TEST(Environment, HasNoHookConflict) {
  const hookcheck::report now = hookcheck::inspect();
  EXPECT_TRUE(now.ok()) << now;
}

// Each test of this fixture fails if it overruns a block, frees one twice, or leaks one.
class Guarded : public testing::Test {
  hookcheck::guard::scope scope_{[](const char* report) { ADD_FAILURE() << report; }};
};

TEST_F(Guarded, SolverStaysInsideItsArrays) {
  std::vector<double> field(100);
  field[99] = 1;
  EXPECT_EQ(field[0], 0);
}
