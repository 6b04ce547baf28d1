// Copies of hookcheck share a state within one release, and never touch another release's.
#include "programs.hpp"

using namespace guard_tests;

namespace {

std::string opens(const std::string& plugin) {
  return "open=" + support::fixture(plugin) + ",global ";
}

}  // namespace

TEST_CASE("the plugins of two releases each have a guard of their own") {
  const auto [first, second] =
      GENERATE(table<std::string, std::string>({{"this_", "other_"}, {"other_", "this_"}}));
  const std::string both = support::subject() + opens(first + "release") +
                           opens(second + "release") + first + "installs " + second + "installs " +
                           first + "allocates ";
  expect_clean("", both + first + "counts_one " + second + "counts_none " + first + "frees");
  expect_violation("overflow", "", both + first + "overruns " + first + "frees");
  const outcome crashed = run("", both + first + "overruns " + second + "crashes");
  INFO(crashed);
  CHECK(crashed.status == 134);
  CHECK(contains(crashed.err, "error[overflow]"));
}

TEST_CASE("another release's plugin is guarded beneath its own guard") {
  const std::string program = support::command + "run --guard --crash -- " + support::subject() +
                              opens("other_release") + "other_allocates ";
  expect_clean("", program + "other_counts_one other_frees");
  expect_violation("overflow", "", program + "other_overruns other_frees");
}

TEST_CASE("releases 0.1 and 0.2 find no state of this one, and it joins none of theirs") {
  expect_clean("", support::subject() + opens("early_release") + "early_makes_state " +
                       opens("this_release") +
                       "this_installs this_allocates this_counts_one this_frees "
                       "early_finds_only_its_own");
}
