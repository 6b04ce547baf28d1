// `hookcheck run` loses no report and no exit status, and says where it cannot look.
#include <unistd.h>

#include <algorithm>
#include <csignal>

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
                 "until [ -s ready ]; do sleep 0.01; done\n" +
                 send + "; wait $job",
             "echo \"status $?\"")
      .out;
}

}  // namespace

TEST_CASE("under error-exitcode a signal reaches the program once, however it is addressed") {
  const std::string send =
      GENERATE("kill -TERM -- -$job", "kill -TERM $job",
               "for id in $job $(cat ready); do grep -q count_term /proc/$id/cmdline && "
               "kill -TERM $id && sleep 0.02; done");
  for (int round = 0; round < 5; ++round) CHECK(signals_seen(send) == "1 signal\nstatus 0\n");
}

TEST_CASE("under error-exitcode a queued signal keeps its value") {
  const outcome done = run(supervised + with_habits +
                               "print_queued_value & job=$!\n"
                               "until [ -e ready ]; do sleep 0.01; done\n"
                               "JOB=$job " +
                               with_habits + "queue_value; wait $job",
                           "true");
  CHECK(done.out == "42\n");
}

TEST_CASE("under error-exitcode the program and the command stop and go on together") {
  const outcome done = run(
      "set -m; " + supervised +
          "sh -c 'echo $$ >pid; touch ready; while [ ! -e done ]; do sleep 0.01; done' & job=$!\n"
          "until [ -e ready ]; do sleep 0.01; done\n"
          "stopped() { grep -q '^State:.T' /proc/$1/status; }\n"
          "stopped $(cat pid) && exit\n"
          "kill -TSTP $job; until stopped $job; do sleep 0.01; done\n"
          "stopped $(cat pid) && echo stopped\n"
          "touch done; kill -CONT $job; while [ -e /proc/$job ]; do sleep 0.01; done",
      "true", "", std::chrono::seconds{20});
  CHECK(done.out == "stopped\n");
}

TEST_CASE("under error-exitcode an inherited alarm reaches the program") {
  const std::string with_alarm = "perl -e 'alarm shift; exec @ARGV' ";
  CHECK(run("", with_alarm + "1 " + supervised + "sleep 20").status == 128 + SIGALRM);
  CHECK(run("", with_alarm + "20 " + supervised + "true").status == 0);
}

TEST_CASE("under error-exitcode the program's signal to its parent reaches the real one") {
  const auto heard = [](const std::string& steps) {
    return run("trap 'echo heard' USR1; " + supervised + with_habits + steps, "true").out;
  };
  CHECK(heard("signal_parent") == "heard\n");
  CHECK(heard("work").empty());
}

TEST_CASE("error-exitcode counts the error of a process that has changed its user or its root") {
  if (geteuid() != 0) return;
  const std::string start = supervised + with_habits + GENERATE("become_nobody", "change_root");
  CHECK(run("", start + " overrun_block").status == 9);
  CHECK(run("", start).status == 0);
}

TEST_CASE("error-exitcode counts the error of a child in the background, and waits for no daemon") {
  const auto status_behind = [](const std::string& child) {
    return run("", supervised + "sh -c " + shell_quote(child + " & exit 0"), "",
               std::chrono::seconds{8})
        .status;
  };
  CHECK(status_behind(with_habits + "wait_a_moment overrun_block") == 9);
  CHECK(status_behind(with_habits + "wait_a_moment") == 0);
  CHECK(status_behind("setsid sleep 9 >/dev/null 2>&1") == 0);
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

TEST_CASE("what a script starts without our libraries is said once to run unchecked") {
  const std::string line = GENERATE(as<std::string>{}, "LD_PRELOAD=libm.so.6 /bin/true",
                                    subject("static") + "work", "./musl");
  const std::string script = "for turn in 1 2; do said=$(" + line + " 2>&1); echo $?$said; done";
  const outcome done = run("echo 'int main() { return 0; }' | musl-gcc -xc - -o musl || exit",
                           checked + GENERATE("sh", "bash") + " -c " + shell_quote(script));
  INFO(done);
  CHECK(done.out == "0\n0\n");
  CHECK(std::count(done.err.begin(), done.err.end(), '\n') == 1);
  CHECK(contains(done.err, "it runs unchecked"));
  CHECK(run("", checked + "sh -c 'LD_PRELOAD=libm.so.6:$LD_PRELOAD /bin/true'").err.empty());
}

TEST_CASE("each way to start a program works under run, and sees a static one") {
  const auto lines_for = [](const std::string& options) {
    const outcome done =
        run("echo 'int main() { return 0; }' | gcc -xc - " + options + "; export PROGRAM=./a.out",
            checked + with_habits + "start_in_each_way");
    CHECK(done.status == 0);
    return std::count(done.err.begin(), done.err.end(), '\n');
  };
  CHECK(lines_for("-static") == 10);
  CHECK(lines_for("") == 0);
}

TEST_CASE("show does not take a job that ran unchecked for a healthy one") {
  const auto shown_after = [](const std::string& program) {
    return run("mkdir reports; HOOKCHECK_OUTPUT=reports/%r.json " + command +
                   "run --format=json -- " + program,
               command + "show reports/*.json")
        .out;
  };
  const std::string start = GENERATE(as<std::string>{}, "", "nice ");
  CHECK(contains(shown_after(start + subject("static") + "work"), "unchecked: cannot get into"));
  CHECK(contains(shown_after(start + subject() + "work"), "no file matches"));
}

TEST_CASE("an error under an inner error-exitcode counts for the outer one too") {
  const std::string inner =
      command + "run --guard --error-exitcode=5 -- " + with_habits + "overrun_block; true";
  CHECK(run("", command + "run --error-exitcode=9 -- sh -c " + shell_quote(inner)).status == 9);
}
