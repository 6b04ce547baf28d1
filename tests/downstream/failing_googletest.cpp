// Someone's tests in GoogleTest, which are meant to fail. They run only when asked for.
#include <gtest/gtest.h>

#include <hookcheck/guard.hpp>

#include "../guard/scenario.hpp"

TEST(DISABLED_Faulty, Leaks) {
  const hookcheck::guard::scope guarded{[](const char* report) { ADD_FAILURE() << report; }};
  scenarios::opaque(new int[6]);  // [leak]
}

/// Its constructor is inlined into GoogleTest's own code.
class DISABLED_Fixture : public testing::Test {
  hookcheck::guard::scope scope_{[](const char* report) { ADD_FAILURE() << report; }};

 protected:
  double* field_ = new double[100];
};

TEST_F(DISABLED_Fixture, LeaksInItsFixture) { scenarios::opaque(field_); }

TEST(DISABLED_Faulty, FailsWithoutALeak) {
  const hookcheck::guard::scope guarded{[](const char* report) { ADD_FAILURE() << report; }};
  SCOPED_TRACE("a trace that is too long to fit into a string itself");
  EXPECT_EQ(std::string(50, 'a'), std::string(50, 'b'));
}
