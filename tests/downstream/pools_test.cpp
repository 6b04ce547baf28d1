// The annotations of a pool inform the guard.
#include "../buffers/jobs.hpp"
#include "forms.hpp"

using namespace downstream;

TEST_CASE("a fault within a pool is named with its block") {
  const std::string form = GENERATE(each_form());
  const auto [bug, kind] =
      GENERATE(table<std::string, std::string>({{"overflow heap", "overflow"},
                                                {"overflow-before-next static", "overflow"},
                                                {"overflow-never-freed heap", "overflow"},
                                                {"overflow-never-freed mapped", "overflow"},
                                                {"overflow-before-reset heap", "overflow"},
                                                {"overflow-before-reset static anew", "overflow"},
                                                {"overflow-beside-inner heap", "overflow"},
                                                {"overflow-beside-inner heap freed", "overflow"},
                                                {"overflow-in-inner heap", "overflow"},
                                                {"underflow mapped", "underflow"},
                                                {"double-free heap", "double-free"},
                                                {"invalid-free static", "invalid-free"}}));
  const outcome done = expect_violation(kind, "", line_for("pool_user", form) + bug);
  INFO(done);
  CHECK(contains(row_of(done, "block"), " 800 bytes"));
  CHECK(
      contains(row_of(done, "allocated"), line_of("pool_user.cpp", bug.substr(0, bug.find(' ')))));
  if (kind == "double-free")
    CHECK(contains(row_of(done, "freed"), line_of("pool_user.cpp", "first free")));
}

TEST_CASE("a correct pool runs in silence") {
  const std::string form = GENERATE(each_form());
  const std::string use =
      GENERATE("churn heap", "churn mapped", "nested-and-reset heap", "nested-and-reset static",
               "cleared-at-reset heap", "untouchable", "abandoned");
  expect_clean(GENERATE(on, thorough), line_for("pool_user", form) + use);
}

TEST_CASE("without the guard, the annotations check nothing") {
  expect_clean("", built + "pool_user_plain double-free heap");
  expect_clean(off, built + "pool_user_compiled double-free heap");
}

TEST_CASE("an MPI buffer is held against its block of the pool") {
  const auto job = [](const std::string& bug) {
    return buffer_tests::run_job(buffer_tests::open_mpi, guarded + built + "pool_messages " + bug);
  };
  const auto [bug, kind] =
      GENERATE(table<std::string, std::string>({{"none", ""},
                                                {"send-over", "overflow"},
                                                {"receive-over", "overflow"},
                                                {"free-in-flight", "free-in-flight"},
                                                {"send-freed", "use-after-free"}}));
  const outcome done = job(bug);
  INFO(done);
  CHECK((done.status == 0) == kind.empty());
  CHECK(contains(done.err, "hookcheck") == !kind.empty());
  if (kind.empty()) return;
  CHECK(contains(line_after(done.err, "error[" + kind + "]"), "a pool's block of 800"));
  CHECK(contains(row_of(done, "allocated"), line_of("pool_messages.cpp", "allocated")));
}
