// The command's main jobs as a site runs them: under Slurm, on two nodes.
#include <regex>

#include "site.hpp"

using namespace support;

namespace {

const std::string srun = "srun --nodes=2 --kill-on-bad-exit ";
const std::string with_pmix = srun + "--mpi=pmix ";
const std::string job = build_root + "/tests/site/site_job ";

std::string unwrapped(const std::string& text) {
  return std::regex_replace(text, std::regex{"\n {4,}"}, " ");
}

}  // namespace

TEST_CASE("under srun with no PMI plugin, the option that it names makes the proof run") {
  const auto [setup, plugin, library] = GENERATE(table<std::string, std::string, std::string>(
      {{"", "pmix", "Open MPI v5"},
       {"mkdir bin; ln -s /usr/bin/mpiexec.mpich bin/mpiexec; PATH=$PWD/bin:$PATH", "pmi2",
        "MPICH"},
       {"PATH=" + conda + "/mvapich/bin:$PATH", "pmi2", "MVAPICH Version: 4.1"},
       {"export FI_PROVIDER=tcp FI_TCP_IFACE=lo LD_LIBRARY_PATH=" + conda + "/intel-mpi/lib",
        "pmi2", "Intel(R) MPI"}}));
  const outcome done = run_under_slurm(
      setup + "\nsrun --nodes=2 hookcheck mpi 2>refusal; echo status $?; cat refusal\n" + srun +
      "$(grep -om1 -e '--mpi=[a-z0-9]*' refusal) hookcheck mpi");
  INFO(done);
  CHECK(contains(done.out, "status 2\n"));
  CHECK(contains(done.out, "sees 1: add --mpi=" + plugin + " to srun"));
  CHECK(done.status == 0);
  CHECK(contains(done.out, "hookcheck: MPI is " + library));
  CHECK(contains(done.out, "ranks 0-1 on 2 hosts"));
  CHECK(contains(done.out, "hookcheck: 0 errors, 0 warnings"));
  CHECK_FALSE(contains(done.err, "--mpi="));
}

TEST_CASE("a library that dies of the wrong plugin has been told the right one") {
  const outcome done = run_under_slurm(with_pmix + "hookcheck mpi --library=" + conda +
                                       "/mpich-5/lib/libmpi_abi.so.1");
  INFO(done);
  CHECK(done.status != 0);
  CHECK(contains(done.err, "add --mpi=pmi2 to srun"));
}

TEST_CASE("a healthy job is silent under run, the guard and the crash handler") {
  const outcome done = run_under_slurm(with_pmix + "hookcheck run --guard --crash -- " + job);
  INFO(done);
  CHECK(done.status == 0);
  CHECK(done.out == "the sum is 4\n");
  CHECK_FALSE(contains(done.err, "hookcheck"));
}

TEST_CASE("show names the node whose rank has an allocator of its own") {
  const outcome done = run_under_slurm(
      "HOOKCHECK=report HOOKCHECK_OUTPUT=%r.json " + with_pmix +
      "sh -c '[ $SLURM_PROCID = 0 ] || export LD_PRELOAD=libmimalloc.so.3; exec hookcheck run "
      "--format=json -- " +
      job +
      "' &&\n"
      "for rank in 0 1; do tail -n 1 $rank.json; done | hookcheck show -");
  INFO(done);
  CHECK(contains(done.out, "the sum is 4"));
  CHECK(std::regex_search(unwrapped(done.out), std::regex{"rank 1 on node2.*\n  has: .*mimalloc"}));
}

TEST_CASE("the guard names the rank and the line of an overrun") {
  const outcome done = run_under_slurm(with_pmix + "hookcheck run --guard -- " + job + "overrun");
  INFO(done);
  CHECK(done.status != 0);
  CHECK(contains(done.err, "hookcheck: error[overflow]"));
  CHECK(contains(done.err, "rank 1 on node2"));
  CHECK(contains(done.err, "job.cpp:"));
}

TEST_CASE("triage reads a crash from srun's labelled log, with and without the crash handler") {
  const std::string handler = GENERATE("", "hookcheck run --crash -- ");
  const outcome done = run_under_slurm(with_pmix + "--label " + handler + job +
                                       "crash >log 2>&1; cat log >&2; hookcheck triage log");
  INFO(done);
  CHECK(done.status == 0);
  CHECK(contains(done.out, "crash[unrelated]"));
  CHECK(contains(done.out, "once, on rank 1;"));
}

TEST_CASE("a job that Slurm ends at its time limit still reports its damaged block") {
  // The shortest limit is a minute, so the end is brought forward once the job hangs.
  const outcome done =
      run_under_slurm(with_pmix + "--time=5 hookcheck run --guard --crash -- " + job +
                      "overrun-and-hang >out &\n"
                      "until grep -q sum out; do sleep 0.1; done\n"
                      "scontrol update JobId=1 EndTime=now+2 && wait $!");
  INFO(done);
  CHECK(done.status != 0);
  CHECK(contains(done.err, "DUE TO TIME LIMIT"));
  CHECK(contains(done.err, "hookcheck: error[overflow]"));
  CHECK(contains(done.err, "rank 1 on node2"));
}

TEST_CASE("a rank that never joins ends the proof at hookcheck's own time limit") {
  const outcome done = run_under_slurm(
      with_pmix +
      "sh -c '[ $SLURM_PROCID = 0 ] || exec sleep 200; exec hookcheck mpi --time-limit=2'");
  INFO(done);
  CHECK(done.status != 0);
  CHECK(contains(done.err, "did not return within 2 s"));
}

TEST_CASE("vet-modules runs as a batch job, and each verdict is on the module's own library") {
  // Open MPI's own launcher cannot start two nodes that have the loopback interface alone.
  const outcome done =
      run_under_slurm("conda=" + conda + " script=" + source_root + R"(/examples/vet-modules
      mkdir modules bin; ln -s /usr/bin/{mpiexec.hydra,hydra_pmi_proxy} bin
      ln -s mpiexec.hydra bin/mpiexec
      add() { printf '#%%Module\nprepend-path %s %s\n' $2 $3 >modules/$1; }
      add openmpi PATH /usr/bin
      add mvapich PATH $conda/mvapich/bin
      add for-srun LD_LIBRARY_PATH $conda/mpich-5/lib
      export MODULEPATH=$PWD/modules HYDRA_IFACE=lo; . /usr/share/modules/init/bash
      vet() { sbatch --quiet --wait --output=log $script "$@"; cat log; }
      PATH=$PWD/bin:$PATH vet mvapich for-srun missing
      LAUNCHER=srun vet openmpi
      LAUNCHER='srun --mpi=pmix' vet openmpi
      LAUNCHER='srun --mpi=pmi2' vet for-srun
      grep -l 'ranks 0-1 on 2 hosts' vetted/*)");
  INFO(done);
  const auto has_line = [&](const std::string& pattern) {
    return std::regex_search("\n" + done.out, std::regex{"\n" + pattern});
  };
  CHECK(has_line("PARTLY +openmpi .*: Open MPI v5.* \\(/usr/lib/.*/libmpi.so.40\\); .* TCP"));
  CHECK(has_line("PARTLY +mvapich .*: MVAPICH Version: 4.1 \\(.*/mvapich/lib/libmpi.so.0\\)"));
  CHECK(has_line("NO-RESULT for-srun .*: cannot tell which MPI library is meant"));
  CHECK(has_line("NO-RESULT missing "));
  CHECK(has_line("NO-RESULT openmpi .*add --mpi=pmix to srun"));
  CHECK(has_line("PARTLY +for-srun .*: MPICH Version: 5.* \\(.*/mpich-5/lib/libmpi.so.12\\)"));
  CHECK(contains(done.out, "\nvetted/for-srun.txt\nvetted/mvapich.txt\nvetted/openmpi.txt\n"));
}
