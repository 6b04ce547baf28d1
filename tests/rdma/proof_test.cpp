// `hookcheck mpi` fails just the stacks that deliver wrong data, and a repaired job keeps going.
#include <catch2/catch.hpp>
#include <regex>
#include <support/paths.hpp>

#include "device.hpp"

using namespace device;
using support::contains;
using support::preload;

namespace {

struct site {
  stack mpi;
  std::string library;
  std::string stale;  ///< the ways after which it delivers wrong data
  std::string cause;
};

const std::string intel_library = support::conda + "/intel-mpi/lib/libmpi.so.12";
const std::string library_5 = support::conda + "/openmpi-5/lib/libmpi.so.40";

/// Each MPI with a fault, and without.
site site_numbered(int number) {
  const site all[] = {
      {open_mpi_4().with(over_ofi).with(preload({support::tcmalloc})), "libmpi.so.40",
       "munmap, mremap and mmap", "go to tcmalloc"},
      {open_mpi_4().with(over_ofi), "libmpi.so.40", "", ""},
      {open_mpi_5().with(over_ofi), library_5, "heap trimming and sbrk", "go to UCX"},
      {open_mpi_5().with(over_ucx), library_5, "", ""},
      {mpich().with(preload({support::fixture("munmap_tracer")})), "libmpich.so.12", "free",
       "go to libmunmap_tracer"},
      {mpich(), "libmpich.so.12", "", ""},
      {intel_mpi(), intel_library, "heap trimming and sbrk", "go to UCX"},
      {intel_mpi().with("export UCX_MEM_EVENTS=n"), intel_library, "", ""}};
  return all[number];
}

support::report proof_of(const site& at, const std::string& rank) {
  const support::scratch folder;
  const support::outcome done = support::run(
      at.mpi.setup + "export HOOKCHECK_FORMAT=json HOOKCHECK_OUTPUT=" + folder.path + "/job", rank,
      at.mpi.launcher, patience);
  INFO(done);
  // libfabric's rxm at times crashes while it closes a connection, in plain programs too. A
  // launcher then has a status of its own.
  if (at.mpi.launcher.empty() || !contains(done.err, "MPI_Finalize has crashed"))
    CHECK(done.status == (at.stale.empty() ? 0 : 1));
  support::report made =
      support::outcome{0, "", support::read_file(folder.path + "/job"), ""}.only_report();
  INFO(made);
  CHECK(made.ok == at.stale.empty());
  // A healthy stack has the note, which shows that its messages use a cache.
  CHECK_FALSE(contains(made.unchecked, "a registration cache"));
  CHECK(contains(made.json, "\"transport\":\"over rxe0"));
  const support::finding& first = made.find("stale-transfer");
  CHECK(first.severity == (at.stale.empty() ? "note" : "error"));
  if (!at.stale.empty()) CHECK(first.summary == "messages carry old bytes after " + at.stale);
  return made;
}

/// Returns the cures.
words expect_verdict(const site& at) {
  const support::report made =
      proof_of(at, support::command + "mpi --time-limit=300" +
                       (at.mpi.launcher.empty() ? " --library=" + at.library : ""));
  CHECK_FALSE(contains(made.unchecked, "real messages"));
  if (at.stale.empty()) return {};
  const support::finding& stale = made.find("stale-transfer");
  CHECK(contains(stale.evidence, at.cause));
  CHECK(contains(stale.evidence, "old bytes of"));
  CHECK(contains(stale.evidence, "missed its new pages"));
  CHECK(stale.cures == made.find("lost-events").cures);
  return stale.cures;
}

/// With a build of the rank's program that knows no layer but glibc.
void expect_verdict_by_messages_alone(site at) {
  at.mpi = at.mpi.with("export HOOKCHECK_TIME_LIMIT=300 LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}" +
                       at.library);
  const support::report made =
      proof_of(at, support::build_root + "/tests/rdma/unknowing_rank " + at.library);
  for (const support::finding& each : made.findings)
    CHECK((each.severity != "error" || each.id == "stale-transfer"));
  for (const support::layer& each : made.layers)
    CHECK((each.id == "glibc" || each.id == "unknown"));
}

}  // namespace

TEST_CASE("hookcheck mpi names the ways, the cause and a cure that works", "[first]") {
  const site broken = site_numbered(6);
  const std::string cure = expect_verdict(broken).at(0);
  expect_verdict({broken.mpi.with(cure), broken.library, "", ""});

  // The guide shows this verdict, which no machine without such a device can print.
  const std::string guide =
      std::regex_replace(support::read_file(support::source_root + "/docs/guides/vetting.md"),
                         std::regex{"\n {4,}"}, " ");
  CHECK(contains(guide, "error[stale-transfer]: messages carry old bytes after " + broken.stale));
  CHECK(contains(guide, "  cure:  " + cure));
}

TEST_CASE("Open MPI 4 with pml ucx loses a part of a segment, and the cure gives a clean bill") {
  const site broken{on_two_hosts(open_mpi_4().with(over_ucx)), "", "shmdt", ""};
  const std::string prove = support::command + "mpi --time-limit=300";
  const support::finding stale = proof_of(broken, prove).find("stale-transfer");
  CHECK(contains(stale.evidence, "the cause: at shmdt"));
  REQUIRE(support::shell_cures(stale).size() == 1);
  expect_verdict({broken.mpi.with(stale.cures[0]), "", "", ""});
}

TEST_CASE("hookcheck mpi finds old bytes that only one-sided transfers carry") {
  const stack mpi = on_two_hosts(open_mpi_5().with(over_ucx).with(
      "export OMPI_MCA_btl=^ofi OMPI_MCA_btl_uct_memory_domains=rxe0"));
  const support::outcome done =
      support::run(mpi.setup, support::command + "mpi --time-limit=300", mpi.launcher, patience);
  INFO(done);
  CHECK(done.status == 1);
  CHECK(contains(done.out, "error[stale-transfer]: one-sided transfers carry old bytes"));
  CHECK(contains(done.out, "real messages arrive right after free, heap trimming"));
}

TEST_CASE("a cache that the kernel tells is shown to be in use by its count of hits", "[first]") {
  const support::outcome done = support::run(
      intel_mpi().setup + "export FI_MR_CACHE_MONITOR=userfaultfd",
      support::command + "mpi --time-limit=300 --library=" + intel_library, "", patience);
  INFO(done);
  CHECK(done.status == 0);
  CHECK_FALSE(contains(done.out, "stale-transfer"));
  CHECK_FALSE(contains(done.out, "unchecked: a registration cache"));
}

TEST_CASE("real messages alone tell the stacks apart") {
  expect_verdict_by_messages_alone(site_numbered(GENERATE(0, 1)));
}

TEST_CASE("every stack on two ranks, with and without knowledge of its layers", "[.][matrix]") {
  site at = site_numbered(GENERATE(range(0, 8)));
  if (at.mpi.launcher.empty()) at.mpi = on_two_hosts(at.mpi);
  expect_verdict(at);
  expect_verdict_by_messages_alone(at);
}

TEST_CASE("the manual's batch script tells a broken module from a sound one", "[first]") {
  const std::string modules =
      "mkdir -p modules bin; ln -s /usr/bin/mpiexec.mpich bin/mpiexec; ln -s "
      "/usr/bin/hydra_pmi_proxy bin\n"
      "printf '#%%Module\\nprepend-path PATH %s\\n' $PWD/bin >modules/mpich\n"
      "printf '#%%Module\\nprepend-path PATH %s\\n' " +
      support::conda +
      "/openmpi-5/bin >modules/openmpi\n"
      "export HYDRA_LAUNCHER=fork OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1\n"
      "export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe HOOKCHECK_TIME_LIMIT=300\n"
      "export MODULEPATH=$PWD/modules PATH=" +
      support::build_root + "/bin:$PATH; . /usr/share/modules/init/bash";
  const support::outcome done = support::run(
      mpich().setup + open_mpi_5().with(over_ofi).setup + modules,
      support::source_root + "/examples/vet-modules openmpi mpich missing", "", 2 * patience);
  INFO(done);
  CHECK(done.status == 1);
  // The guest is one host, which leaves a part unchecked.
  CHECK(std::regex_match(
      done.out,
      std::regex{R"(FAIL      openmpi \(vetted/openmpi.txt\): Open MPI v5.* went over rxe0.*\n)"
                 R"(  cure:  export UCX_MEM_EVENTS=n  # UCX then has no registration cache\n)"
                 R"(PARTLY    mpich \(vetted/mpich.txt\): MPICH .* went over rxe0\n)"
                 R"(NO-RESULT missing \(vetted/missing.txt\)\n)"}));
}

TEST_CASE("a program that opens UCX late repairs every way by itself") {
  const job made = run(open_mpi_4().with(over_memhooks), "ways init open=" + support::libucs +
                                                             " repair=" + support::build_root +
                                                             "/lib/libhookcheck.so" + every_way);
  INFO(made.done);
  CHECK(made.wrong == words{});
  // `run` has told of the fault as the library was opened, and so before the program's repair.
  REQUIRE(!made.alarms.empty());
  CHECK(made.alarms.back().repaired);
}

TEST_CASE("a repaired job survives ten thousand transfers beside threads that trim the heap") {
  // Small messages then use the cache too.
  const stack mpi = open_mpi_5().with(over_ofi).with("export FI_OFI_RXM_SAR_LIMIT=2048");
  CHECK(run(mpi, "churn 300").wrong == words{"trim"});
  const job made = run(mpi.with("export HOOKCHECK_REPAIR=1"), "churn 10000");
  INFO(made.done);
  CHECK(made.done.status == 0);
  CHECK(contains(made.done.out, "\n0 of 10000 messages differ"));
}
