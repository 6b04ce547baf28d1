#include "device.hpp"

#include <catch2/catch.hpp>
#include <iterator>
#include <map>
#include <regex>
#include <set>
#include <sstream>
#include <support/paths.hpp>

using namespace support;

namespace device {
namespace {

// Soft-RoCE has small queues, and every byte of a buffer pool costs the emulator time.
const std::string small_machine =
    "export HWLOC_COMPONENTS=-x86 HWLOC_PLUGINS_PATH=/nonexistent\n"
    "export UCX_TLS=rc_verbs,ud_verbs UCX_NET_DEVICES=rxe0:1 UCX_RNDV_THRESH=65536\n"
    "export UCX_IB_GID_INDEX=1 UCX_UD_VERBS_ETH_DGID_CHECK=n UCX_WARN_UNUSED_ENV_VARS=n\n"
    "export UCX_IB_RX_QUEUE_LEN=256 UCX_IB_RX_BUFS_GROW=256 UCX_IB_TX_BUFS_GROW=64\n"
    "export FI_PROVIDER=verbs,ofi_rxm FI_UNIVERSE_SIZE=4 FI_OFI_RXM_BUFFER_SIZE=1024\n"
    "export FI_OFI_RXM_MSG_RX_SIZE=8 FI_OFI_RXM_MSG_TX_SIZE=8\n";

const std::string any_open_mpi =
    small_machine +
    "export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_ess_singleton_isolated=1 PMIX_MCA_gds=hash\n";

const std::string intel = conda + "/intel-mpi";

/// The calls by which each way of `ways` gives its pages up.
const std::map<std::string, std::string> call_behind = {{"free", "munmap"}, {"trim", "sbrk"}};

words wrong_ways(const std::string& output) {
  std::istringstream lines{output};
  for (std::string line; std::getline(lines, line);) {
    if (line.rfind("wrong:", 0) != 0) continue;
    std::istringstream names{line.substr(6)};
    return {std::istream_iterator<std::string>{names}, {}};
  }
  return {"the receiver never spoke"};
}

/// Between two ranks, libfabric's rxm at times crashes as it closes a connection, also without
/// hookcheck. Every frame from the fault to that function must be rxm's own.
bool is_crash_of_rxm(const outcome& done) {
  static const std::regex frames{
      R"re("frames":\[("[^"(]*\(rxm_[^"]*",)*"[^"(]*\(rxm_close_conn)re"};
  return done.status != 0 && std::regex_search(done.out + done.err, frames);
}

words summaries(const job& made) {
  words all;
  for (const finding& each : made.alarms) all.push_back(each.id + ": " + each.summary);
  return all;
}

void expect_repair(const words& wrong, repaired extent, const job& made) {
  INFO(made.done);
  const bool is_whole = extent == repaired::wholly;
  CHECK(made.done.status == 0);
  CHECK(made.wrong == (is_whole ? words{} : wrong));
  REQUIRE(!made.alarms.empty());
  bool has_error = false;
  for (const finding& each : made.alarms) {
    has_error = has_error || each.severity == "error";
    // A cache that the program has opened by itself outlives MPI, and so the repair.
    CHECK((each.severity == "error"     ? contains(each.evidence, "not repaired")
           : each.severity == "warning" ? contains(each.summary, "the repair has ended")
                                        : each.repaired));
  }
  CHECK(has_error == !is_whole);
}

}  // namespace

const std::string over_ucx = "export OMPI_MCA_pml=ucx";
const std::string over_ofi =
    "export OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi OMPI_MCA_mtl_ofi_provider_include='verbs;ofi_rxm'";
const std::string over_memhooks = over_ofi + " OMPI_MCA_memory=^patcher";
const std::string every_way = " munmap madvise mremap mmap free trim sbrk shmdt";

/// It copies a message to the sender itself, so it always has two hosts.
stack mpich() { return on_two_hosts({"mpich", "", small_machine}); }

stack open_mpi_4() { return {"openmpi", "", any_open_mpi}; }
stack open_mpi_5() { return {"openmpi_5", "", any_open_mpi}; }

stack intel_mpi() {
  return {"intel_mpi", "",
          small_machine + "export I_MPI_ROOT=" + intel + " FI_PROVIDER_PATH=" + intel +
              "/lib I_MPI_FABRICS=ofi FI_PROVIDER=verbs FI_OFI_RXM_USE_SRX=0\n"};
}

stack on_two_hosts(stack mpi) {
  const std::string agent = source_root + "/tests/rdma/second_host";
  const std::string hydra = " -hosts n1,n2 -localhost 127.0.0.1 -n 2";
  const std::string open_mpi =
      " --allow-run-as-root --oversubscribe --bind-to none --host n1,n2 -n 2";
  const std::map<std::string, std::string> launchers = {
      {"mpich", "mpiexec.mpich -launcher ssh -launcher-exec " + agent + hydra},
      {"intel_mpi", intel + "/bin/mpiexec.hydra -bootstrap ssh -bootstrap-exec " + agent + hydra},
      {"openmpi", "mpirun.openmpi --mca plm_rsh_agent " + agent + open_mpi},
      {"openmpi_5", conda + "/openmpi-5/bin/mpirun --prtemca plm_ssh_agent " + agent + open_mpi}};
  mpi.launcher = "env HWLOC_COMPONENTS=-x86 PMIX_MCA_gds=hash " + launchers.at(mpi.library);
  return mpi;
}

job run(const stack& mpi, const std::string& program) {
  const std::size_t name_end = std::min(program.find(' '), program.size());
  const std::string rank =
      mpi.setup + "export HOOKCHECK_FORMAT=json HOOKCHECK_OUTPUT=-\nexec " + command + "run" +
      mpi.options + (mpi.launcher.empty() ? " -- " : " --crash -- ") + build_root + "/tests/rdma/" +
      program.substr(0, name_end) + "_" + mpi.library + program.substr(name_end) + " >$$.rank";
  // Each rank has a file, so that no launcher can cut a long line in two.
  const std::string whole =
      mpi.launcher + " bash -c " + shell_quote(rank) + "; status=$?; cat *.rank; exit $status";
  const auto attempt = [&] {
    return support::run("", "bash -c " + shell_quote(whole), "", patience);
  };
  job made{attempt(), {}, {}};
  for (int left = 2; left > 0 && is_crash_of_rxm(made.done); --left) made.done = attempt();
  made.wrong = wrong_ways(made.done.out);
  for (const report& each : made.done.reports()) {
    made.alarms.insert(made.alarms.end(), each.findings.begin(), each.findings.end());
  }
  return made;
}

void expect_health(const stack& mpi, const std::string& steps) {
  const job made = run(mpi, "ways " + steps + every_way + " syscall");
  INFO(made.done);
  CHECK(made.done.status == 0);
  CHECK(made.wrong == words{"syscall"});
  CHECK(summaries(made) == words{});
}

job expect_fault(const words& wrong, repaired extent, const stack& mpi,
                 const std::string& program) {
  // Where a repair changes nothing, one job shows both that and the fault.
  const stack repairing = mpi.with("export HOOKCHECK_REPAIR=1");
  job broken = run(extent == repaired::not_at_all ? repairing : mpi, program);
  INFO(broken.done);
  CHECK(broken.done.status == 0);
  CHECK(broken.wrong == wrong);
  std::set<std::string> named;
  std::set<std::string> cures;
  for (const finding& each : broken.alarms) {
    if (each.id == "lost-events" && each.severity == "error")
      named.insert(each.entry_points.begin(), each.entry_points.end());
    cures.insert(each.cures.begin(), each.cures.end());
    CHECK(shell_cures(each).size() == each.cures.size());
  }
  for (const std::string& way : wrong) {
    CAPTURE(way);
    CHECK(named.count(call_behind.count(way) == 0 ? way : call_behind.at(way)) == 1);
  }
  REQUIRE(!cures.empty());
  for (const std::string& cure : cures) {
    const job cured = run(mpi.with(cure), program);
    INFO(cure << "\n" << cured.done);
    CHECK(cured.done.status == 0);
    CHECK(cured.wrong == words{});
    CHECK(summaries(cured) == words{});
  }
  expect_repair(wrong, extent, extent == repaired::not_at_all ? broken : run(repairing, program));
  return broken;
}

}  // namespace device
