// New arrays hold signalling NaN.
#include "forms.hpp"

using namespace downstream;

namespace {

const setting fill{"--fill=nan --crash", "HOOKCHECK_FILL=nan"};

}  // namespace

TEST_CASE("the sum of an element that was never set stops at its line") {
  const std::string form = GENERATE(each_form());
  const std::string task = GENERATE("unset", "unset-single");
  CHECK(contains(expect_clean("", line_for("arrays", form) + task).out, "999.0"));
  const outcome done = run("export HOOKCHECK_FORMAT=json", line_for("arrays", form, fill) + task);
  INFO(done);
  CHECK(done.status == 128 + 8);
  CHECK(contains(done.err, R"("cause":"unset-value")"));
  std::string line = line_of("arrays.f90", task);
  line.pop_back();
  CHECK(contains(line_after(done.err, R"("fault":)").substr(0, 60), line));
  CHECK(contains(done.err, "probably never set"));
}

TEST_CASE(
    "an array that is set runs in silence, and another invalid operation is not blamed on the "
    "filling") {
  const std::string line = line_for("arrays", GENERATE(each_form()), fill);
  CHECK(expect_clean("", line + "set").out == "1000.0\n");
  const outcome done = run("export HOOKCHECK_FORMAT=json", line + "invalid");
  INFO(done);
  CHECK(contains(done.err, R"("cause":"program-fault")"));
}

TEST_CASE("the filling is known as the operand of any instruction, and not as its neighbour") {
  const std::string flags =
      GENERATE("-O0", "-O2", "-O3 -fno-math-errno", "-O3 -march=native -fno-math-errno",
               "-O3 -march=native -mprefer-vector-width=512 -fno-math-errno");
  const outcome done =
      run(with_command + "gcc " + flags + " " + support::source_root +
              "/tests/downstream/unset_kernels.c -lm\n"
              "for twin in '' set; do for kernel in 0 1 2 3 4; do\n"
              "  " +
              without_symboliser + support::command +
              "run --fill=nan --crash -- ./a.out $kernel $twin 2>&1 | grep cause:\n"
              "done | uniq -c; done",
          "true");
  INFO(flags << done);
  CHECK(done.out == "      5   cause:   unset-value\n      5   cause:   program-fault\n");
}

TEST_CASE("new bytes are filled, but not those of calloc, of a small block or of libc") {
  const std::string form = GENERATE(each_form());
  expect_clean(GENERATE(on, thorough), line_for("memory_user", form, fill) + "look");
  CHECK(run("", line_for("memory_user", form) + "look").status == 3);
}

TEST_CASE("the blocks of MPI are left alone, and a run that has filled nothing says so") {
  const outcome done =
      run(with_command + "export UCX_TLS=self,sm",
          "hookcheck run --fill=nan -- " + built + "only_mpi", "mpiexec.mpich -n 1");
  INFO(done);
  CHECK(done.status == 0);
  CHECK(contains(done.err, "has filled nothing"));
}

TEST_CASE("any other filling is refused by name") {
  const outcome done = run(with_command, "hookcheck run --fill=zero -- true");
  CHECK(done.status == 2);
  CHECK(contains(done.err, "'zero'"));
  CHECK(contains(run("", "env HOOKCHECK_FILL=inf " + built + "arrays_compiled set").err,
                 "HOOKCHECK_FILL='inf'"));
}
