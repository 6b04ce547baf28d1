// `hookcheck run` loses no report and no exit status, and says where it cannot look.
#include "../mpi/stacks.hpp"

using namespace support;

namespace {

const std::string checked = command + "run -- ";
const std::string supervised = command + "run --guard --keep-going --error-exitcode=9 -- ";
const std::string with_habits = subject() + "open=" + fixture("habits") + ",now ";

/// `send` is a shell line that signals `$job` once the program is ready.
std::string signals_seen(const std::string& send) {
  return run("setsid " + command + "run --error-exitcode=9 -- " + with_habits +
                 "count_term_signals & job=$!\n"
                 "until [ -e ready ]; do sleep 0.01; done\n" +
                 send + "; wait $job",
             "echo \"status $?\"")
      .out;
}

}  // namespace

TEST_CASE("under error-exitcode a signal reaches the program once, however it is addressed") {
  const std::string send = GENERATE("kill -TERM -- -$job", "kill -TERM $job");
  for (int round = 0; round < 5; ++round) CHECK(signals_seen(send) == "1 signal\nstatus 0\n");
}

TEST_CASE("error-exitcode needs no free descriptor and no room on a disk") {
  CHECK(run("", supervised + with_habits + "use_up_descriptors").status == 0);
  CHECK(run("", supervised + with_habits + "use_up_descriptors overrun_block").status == 9);
  CHECK(run("trap '' XFSZ; ulimit -f 0", supervised + with_habits + "overrun_block 2>/dev/null")
            .status == 9);
}

TEST_CASE("a finding is seen when the other ranks have no standard error") {
  const std::string rank = "rank() { PMIX_NAMESPACE=job$$ PMIX_RANK=$1 " + checked + "true; }\n";
  const std::string silenced = GENERATE("2>/dev/null", "2>&-");
  const outcome done =
      run(preload({mimalloc}) + rank + "rank 1 " + silenced + " & sleep 0.05; rank 0; wait", ":");
  INFO(done);
  CHECK(contains(done.err, "error[misaligned-allocation]"));
}

TEST_CASE("run --guard says that a program's own malloc is unchecked") {
  const outcome done = run("", supervised + build_root + "/tests/command/awkward_OWN_MALLOC");
  CHECK(done.status == 0);
  CHECK(done.err ==
        "hookcheck: cannot guard awkward_OWN_MALLOC: it has its own malloc; its heap runs "
        "unchecked\n");
}

TEST_CASE("a program for musl runs, and one line says that it runs unchecked") {
  const outcome done =
      run("echo 'int main() { return 6; }' | musl-gcc -xc - || exit", supervised + "./a.out");
  CHECK(done.status == 6);
  CHECK(done.err ==
        "hookcheck: cannot get into ./a.out: it is built for musl, and not for glibc; it runs "
        "unchecked\n");
}

TEST_CASE("a command that leaves our libraries behind is said to run unchecked") {
  const std::string stand_ins = "ln -s /bin/true apptainer; ln -s /bin/true docker; PATH=.:$PATH";
  const std::string line =
      GENERATE(as<std::string>{}, "apptainer exec image.sif app", "nice docker run image",
               "env -i /bin/true", "env A=1 LD_PRELOAD=libm.so.6 true", "env -u LD_PRELOAD true",
               "nice -n 1 " + subject("static") + "work");
  const outcome done = run(stand_ins, checked + line);
  INFO(done);
  CHECK(done.status == 0);
  CHECK(contains(done.err, "it runs unchecked"));
  CHECK(run(stand_ins, checked + "echo docker is a word").err.empty());
}

TEST_CASE("an error under an inner error-exitcode counts for the outer one too") {
  const std::string inner =
      command + "run --guard --error-exitcode=5 -- " + with_habits + "overrun_block; true";
  CHECK(run("", command + "run --error-exitcode=9 -- sh -c " + shell_quote(inner)).status == 9);
}
