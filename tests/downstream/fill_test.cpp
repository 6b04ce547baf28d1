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
