// A scope fails a test for what the test has leaked, and for nothing else.
#include "forms.hpp"

using namespace downstream;

TEST_CASE("what the framework, OpenMP and libc keep for themselves is no leak") {
  const std::string tests = built + "scoped_" + GENERATE("header_only ", "compiled ");
  const std::string name =
      GENERATE("assertions", "sections", "openmp", "libc", "grows", "overlapping", "[sound] -s");
  const outcome done = expect_clean("", tests + name);
  INFO(done);
  CHECK(contains(done.out, "All tests passed"));
  CHECK(!contains(done.out, "guarded nothing"));
}

TEST_CASE("a scope tells the same under Memcheck", "[all]") {
  const std::string tests = memcheck + "--leak-check=no " + built + "scoped_compiled ";
  CHECK(contains(expect_clean("", tests + "sections,openmp").out, "All tests passed"));
  CHECK(contains(run("", tests + "'leaks through libc'").out, "leaked 5 bytes"));
}

TEST_CASE("a block that a test has made and left is a leak, whatever else it has freed") {
  const std::string tests = built + "scoped_" + GENERATE("header_only ", "compiled ");
  const auto [name, amount] =
      GENERATE(table<std::string, std::string>({{"leaks beside a free", "800000 bytes in 1"},
                                                {"keeps in a global", "24 bytes in 1"},
                                                {"leaks through libc", "5 bytes in 1"},
                                                {"leaks what it has parsed", "6 bytes in 1"},
                                                {"leaks a string", "100 bytes in 1"},
                                                {"leaks in a parallel region", "32 bytes in 2"}}));
  const outcome done = run("", tests + "'" + name + "'");
  INFO(done);
  CHECK(done.status == 1);
  CHECK(contains(done.out, "leaked " + amount + " guarded block"));
  CHECK(contains(done.out, line_of("scoped_tests.cpp", name)));
}

TEST_CASE("a leak is known behind a jump, and an exception that ends the test is none") {
  CHECK(contains(run("", built + "scoped_compiled 'leaks at the end of a region'").out,
                 "leaked 32 bytes"));
  const outcome thrown = run("", built + "scoped_compiled throws");
  CHECK(contains(thrown.out, "unexpected exception"));
  CHECK(!contains(thrown.out, "leaked"));
}

TEST_CASE("a scope whose result nobody takes prints it, and aborts") {
  const outcome done = run("", built + "scoped_compiled 'has no framework'");
  CHECK(done.status == 134);
  CHECK(contains(done.err, "hookcheck: leaked 16 bytes"));
}

TEST_CASE("a scope serves GoogleTest") {
  const std::string tests = built + "scoped_googletest ";
  CHECK(contains(expect_clean("", tests).out, "[  PASSED  ] 2 tests"));
  const std::string only = tests + "--gtest_also_run_disabled_tests --gtest_filter=*.";
  const outcome leaky = run("", only + "Leaks");
  CHECK(leaky.status == 1);
  CHECK(contains(leaky.out, line_of("failing_googletest.cpp", "leak")));
  CHECK(contains(run("", only + "LeaksInItsFixture").out, "leaked 800 bytes"));
  const outcome failing = run("", only + "FailsWithoutALeak");
  INFO(failing);
  CHECK(failing.status == 1);
  CHECK(!contains(failing.out, "leaked"));
}

TEST_CASE("C and Fortran have the scope and the counts") {
  const auto [test, source] = GENERATE(
      table<std::string, std::string>({{built + "scoped_in_c", "scoped.c"},
                                       {guarded + built + "scoped_in_c", "scoped.c"},
                                       {guarded + built + "scoped_in_fortran", "scoped.f90"}}));
  CHECK(contains(expect_clean(with_command, test).out, "holds 800\n"));
  const outcome leaky = run(with_command, test + " leak");
  INFO(leaky);
  CHECK(leaky.status == 1);
  CHECK(contains(leaky.err, "leaked 800 bytes in 1 guarded block"));
  CHECK(contains(row_of(leaky, "allocated"), line_of(source, "leak")));
}

TEST_CASE("a scope that has guarded nothing says so") {
  CHECK(contains(run("", built + "scoped_in_fortran leak").err, "this scope guarded nothing"));
}
