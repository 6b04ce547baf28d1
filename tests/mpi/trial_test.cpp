// `hookcheck mpi` and the transfer trial, on shared memory. tests/rdma has the wrong data.
#include <map>
#include <sstream>

#include "stacks.hpp"

using namespace support;

namespace {

const std::string prove = command + "mpi ";

stack intel_mpi_on(const std::string& ranks) {
  stack mpi = intel_mpi();
  mpi.launcher =
      conda + "/intel-mpi/bin/mpiexec.hydra -bootstrap fork -hosts 127.0.0.1 -iface lo -n " + ranks;
  mpi.setup += "unset LD_LIBRARY_PATH\n";
  return mpi;
}

/// The report goes through a file, so that no launcher can cut its line in two.
report proof_of(const stack& mpi, const std::string& program = prove) {
  const scratch folder;
  const outcome done =
      run(mpi.setup + "\nexport HOOKCHECK_FORMAT=json HOOKCHECK_OUTPUT=" + folder.path + "/job",
          program, mpi.launcher);
  INFO(done);
  CHECK(done.status == 0);
  return outcome{0, "", read_file(folder.path + "/job"), ""}.only_report();
}

void expect_refusal(const std::string& cause, const std::string& options, const stack& mpi = {}) {
  const outcome done = run(mpi.setup, prove + options, mpi.launcher);
  INFO(done);
  CHECK(done.status == 2);
  CHECK(contains(done.err, cause));
  CHECK_FALSE(contains(done.out, "hookcheck"));
}

/// The bytes that each rank has sent to each other one, by Open MPI's own count.
using traffic = std::map<int, std::map<int, long>>;

/// `host` is a shell word for the name of the rank's host, which it gets in a namespace.
traffic traffic_of(int ranks, const std::string& host, report& made) {
  const scratch folder;
  stack mpi = debian_open_mpi(
      "pml_monitoring_enable=1 pml_monitoring_enable_output=3 btl_vader_single_copy_mechanism=none "
      "pml_monitoring_filename=" +
          folder.path + "/sent",
      std::to_string(ranks));
  mpi.launcher = "unshare --map-root-user " + mpi.launcher + " unshare --uts";
  mpi.setup += "rank=$OMPI_COMM_WORLD_RANK; hostname " + host;
  made = proof_of(mpi);
  traffic sent;
  for (int rank = 0; rank < ranks; ++rank) {
    std::istringstream lines{read_file(folder.path + "/sent." + std::to_string(rank) + ".prof")};
    for (std::string line; std::getline(lines, line);) {
      char kind = 0;
      int from = 0;
      int to = 0;
      long bytes = 0;
      if (std::istringstream{line} >> kind >> from >> to >> bytes && kind == 'E')
        sent[from][to] = bytes;
    }
  }
  return sent;
}

long total(const std::map<int, long>& sent) {
  long sum = 0;
  for (const auto& each : sent) sum += each.second;
  return sum;
}

}  // namespace

TEST_CASE("hookcheck mpi finds the launcher's own library, and tries every way with it") {
  using row = std::pair<stack, std::string>;
  const auto [mpi, library] = GENERATE(by_tier<row>(
      {{debian_open_mpi("", "3"),
        "/libmpi.so.40\",\"library_version\":\"Open MPI " + by_release("v4", "v5.0.7")},
       {mpich("2"), "/libmpich.so.12\",\"library_version\":\"MPICH"}},
      {{open_mpi_5("", "2"), "openmpi-5/lib/libmpi.so.40"},
       {intel_mpi_on("3"), "intel-mpi/lib/libmpi.so.12"}}));
  const report made = proof_of(mpi);
  INFO(made);
  CHECK(contains(made.json.substr(made.json.find("\"library\":")), library));
  CHECK(made.alarms() == words{});
  CHECK(contains(made.cleared,
                 "real messages arrive right after free, heap trimming, sbrk, munmap, madvise, "
                 "mremap, mmap, shmdt"));
  CHECK(contains(made.cleared,
                 "one-sided transfers arrive right after free, heap trimming, sbrk, munmap, "
                 "madvise, mremap, mmap and shmdt"));
  CHECK(contains(made.json, "\"transport\":\"within one host"));
  CHECK(contains(made.unchecked, "all ranks are on one host"));
  CHECK(contains(made.unchecked, "a registration cache"));
  CHECK_FALSE(contains(made.unchecked, " after "));
  CHECK(contains(made.json, "\"preloads\":[]"));
}

TEST_CASE("under a launcher that has no library, it is the one that the modules have chosen") {
  const std::string chosen = GENERATE(
      "mkdir lib; ln -s $(mpicc.mpich -print-file-name=libmpich.so.12) lib; export "
      "LD_LIBRARY_PATH=lib",
      "mkdir bin; ln -s /usr/bin/mpiexec.mpich bin/mpiexec; PATH=$PWD/bin:$PATH");
  const report made = proof_of({"", "", mca("") + chosen + "\nexport SLURM_PROCID=0"});
  CHECK(contains(made.json, "\"library_version\":\"MPICH"));
  CHECK(contains(made.unchecked, "the job has one rank, which sent to itself"));
}

TEST_CASE("the trial frees through the live allocator, and admits it if no page went") {
  using row = std::pair<std::string, bool>;
  const auto [allocator, gives_back] =
      GENERATE(values<row>({{jemalloc, true}, {tcmalloc, true}, {tbbmalloc, false}}));
  const report made =
      proof_of({"", "", mca("") + preload({allocator})}, prove + "--library=libmpich.so.12");
  INFO(made);
  CHECK(contains(made.cleared, "right after free, sbrk") == gives_back);
  CHECK(contains(made.unchecked, "real messages after free") == !gives_back);
}

TEST_CASE("a way whose address does not come back is unchecked") {
  const report made =
      proof_of({"", "", mca("")}, command + "run --guard -- " + prove + "--library=libmpich.so.12");
  INFO(made);
  CHECK(contains(made.unchecked, "real messages after free"));
  CHECK_FALSE(contains(made.cleared, "right after free"));
}

TEST_CASE("an error on one rank is the exit status of all") {
  const outcome done = run(mca("") + "[ $PMI_RANK = 1 ] && " + preload({mimalloc}),
                           "bash -c '" + prove + "; echo status $?'", mpich("2").launcher);
  INFO(done);
  CHECK(contains(done.out, "where: rank 1 on "));
  CHECK(contains(done.out, "cure:  unset LD_PRELOAD\n"));
  CHECK(contains(done.out, "status 1"));
  CHECK_FALSE(contains(done.out, "status 0"));
}

TEST_CASE("hookcheck mpi names what is wrong with its library") {
  expect_refusal("needs a launcher", "");
  expect_refusal("found no MPI library", "", {"", "", "export PMI_RANK=0 PATH=/nowhere"});
  expect_refusal("No such file", "--library=/no/libmpi.so");
  expect_refusal("it is not a file", "--library=.");
  expect_refusal("not a shared library", "--library=notes", {"", "", "echo text >notes"});
  expect_refusal("cut short", "--library=cut", {"", "", "head -c 9000 " + jemalloc + " >cut"});
  expect_refusal("splits paths at spaces", "--library='a b'");
  expect_refusal("there is no MPI_Init", "--library=" + jemalloc);
  expect_refusal("not in range", "--time-limit=0");
}

TEST_CASE("a library of another MPI than the launcher's is refused") {
  expect_refusal("the launcher started 2 ranks", "--library=libmpich.so.12", debian_open_mpi(""));
  expect_refusal("the launcher is MPICH's", "--library=libmpi.so.40", mpich());
}

TEST_CASE("a rank that never joins, or never answers, ends the job at the time limit") {
  using row = std::pair<std::string, std::string>;
  const auto [odd, said] =
      GENERATE(values<row>({{"exec sleep 200", "did not return within 2 s"},
                            {"export SEND_IS_STUCK=1 && " + preload({fixture("faulty_mpi")}),
                             "trial did not end within 2 s"}}));
  const outcome done =
      run(mca("") + "[ $PMI_RANK = 1 ] && " + odd, prove + "--time-limit=2", mpich().launcher);
  INFO(done);
  CHECK(done.status != 0);
  CHECK(contains(done.err, said));
  CHECK_FALSE(contains(done.out, "0 errors"));
}

TEST_CASE("a message that is damaged on its way is an error, whatever MPI_Finalize then does") {
  const outcome done =
      run(mca("") + preload({fixture("faulty_mpi")}), prove + "--library=libmpich.so.12");
  INFO(done);
  CHECK(done.status == 1);
  CHECK(contains(done.out, "error[stale-transfer]: messages between new buffers arrive wrong"));
  CHECK_FALSE(contains(done.out, "real messages arrive right"));
  CHECK(contains(done.err, "MPI_Finalize has crashed"));
}

TEST_CASE("partners are on other hosts, and a rank sends no more in a larger job", "[all]") {
  report made;
  const long in_a_pair = total(traffic_of(2, "node$rank", made).at(0));
  CHECK(in_a_pair > 1 << 20);
  CHECK_FALSE(contains(made.unchecked, "messages between hosts"));

  for (const auto& [rank, sent] : traffic_of(8, "node$((rank / 4))", made)) {
    // A way that is tried again adds a tenth.
    CHECK(total(sent) < in_a_pair + in_a_pair / 2);
    CHECK(sent.at((rank + 4) % 8) > in_a_pair / 2);
  }
  CHECK_FALSE(contains(made.unchecked, "messages between hosts"));

  // Half the job away is the same host here.
  CHECK(traffic_of(4, "node$((rank % 2))", made).at(0).at(1) > in_a_pair / 2);
  CHECK_FALSE(contains(made.unchecked, "messages between hosts"));
}

TEST_CASE("two hosts whose messages go over TCP prove nothing of a cache") {
  stack mpi = debian_open_mpi("btl=self,tcp");
  mpi.launcher = "unshare --map-root-user " + mpi.launcher + " unshare --uts";
  mpi.setup += "hostname node$OMPI_COMM_WORLD_RANK";
  const report made = proof_of(mpi);
  INFO(made);
  CHECK(contains(made.json, "\"transport\":\"over TCP; Open MPI has chosen pml ob1\""));
  CHECK(contains(made.unchecked, "the messages went over TCP"));
  CHECK_FALSE(contains(made.unchecked, "messages between hosts"));
}

TEST_CASE("an MPI that can make no window leaves one-sided transfers unchecked") {
  const report made = proof_of(debian_open_mpi("osc=sm"));
  CHECK(contains(made.unchecked, "could not make a window"));
  CHECK_FALSE(contains(made.cleared, "one-sided"));
  CHECK(contains(made.cleared, "real messages arrive right"));
}

TEST_CASE("GPU memory is unchecked on a machine that has a GPU") {
  const auto [device, kind] = GENERATE(table<std::string, std::string>(
      {{"nvidiactl", "a GPU for CUDA"}, {"kfd", "a GPU for ROCm"}, {"other", ""}}));
  const report made = proof_of(
      {"", "unshare --map-root-user --mount",
       mca("") + "mount -t tmpfs dev /dev; mkdir /dev/shm; touch /dev/null /dev/" + device},
      prove + "--library=libmpich.so.12");
  INFO(made);
  CHECK(contains(made.unchecked, kind.empty() ? "a GPU for CUDA" : kind) == !kind.empty());
}

TEST_CASE("the trial trims a heap of huge pages") {
  const report made = proof_of({"", "", mca("") + "export GLIBC_TUNABLES=glibc.malloc.hugetlb=1"},
                               prove + "--library=libmpich.so.12");
  INFO(made);
  CHECK(contains(made.cleared, "real messages arrive right after free, heap trimming"));
}

TEST_CASE("the job check sends messages in the mode only, and in no other") {
  const std::string example = build_root + "/tests/mpi/example_mpich --hookcheck";
  CHECK(contains(proof_of(mpich(), example).cleared, "real messages arrive right after free"));
  CHECK_FALSE(contains(proof_of(mpich(), example + "=report").json, "real messages"));
}

TEST_CASE("run prints a finding once for the ranks of a host, and waits for none that lacks it") {
  const stack mpi = GENERATE(debian_open_mpi("", "4"), mpich("4"));
  const outcome done =
      run("[ ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} = 2 ] && exec true\n"
          // Ranks that start far apart would each print.
          "touch $$.here; until [ $(ls *.here | wc -l) = 3 ]; do sleep 0.01; done\n" +
              preload({mimalloc}),
          command + "run -- true", mpi.launcher);
  INFO(done);
  CHECK(done.status == 0);
  CHECK(contains(done.err, "where: ranks 0-1, 3 on "));
  CHECK(done.err.find("error[") == done.err.rfind("error["));
}

TEST_CASE("the trial's messages pass by a receive that the program has posted") {
  CHECK(contains(
      proof_of(debian_open_mpi(""), build_root + "/tests/mpi/posted_receive --hookcheck").cleared,
      "real messages arrive right"));
}
