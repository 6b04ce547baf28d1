// The calls by which a job starts, and after which `hookcheck run` inspects.
#include "../mpi/stacks.hpp"

using namespace support;

namespace {

/// The program leaves by `_exit`, so a second report can only be the one after its start.
void expect_report_after(const std::string& start, const std::string& compiler, const stack& mpi) {
  const scratch folder;
  const std::string path = folder.path + "/reports";
  outcome done =
      run(mpi.setup + "echo " + shell_quote("#include <unistd.h>\n" + start + " _exit(0); }") +
              " | " + compiler + " -xc - || exit\nexport HOOKCHECK=report HOOKCHECK_OUTPUT=" + path,
          command + "run --format=json -- ./a.out", mpi.launcher);
  done.out = read_file(path);
  INFO(done);
  const std::vector<report> reports = done.reports();
  REQUIRE(reports.size() == 2);
  CHECK(reports[1].alarms() == words{});
}

const std::string world = "#include <mpi.h>\nint main() { MPI_Init(0, 0);";
const std::string session =
    "#include <mpi.h>\nint main() { MPI_Session s; "
    "if (MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &s)) _exit(1);";
const std::string shmem = "#include <shmem.h>\nint main() { shmem_init();";

}  // namespace

TEST_CASE("run inspects after MPICH starts, also by a session") {
  expect_report_after(GENERATE(world, session), "mpicc.mpich", mpich("1"));
}

TEST_CASE("run inspects after Open MPI 5 starts by a session, or as OpenSHMEM", "[all]") {
  const std::string prefix = conda + "/openmpi-5";
  const std::string compiler = "gcc -I" + prefix + "/include -L" + prefix + "/lib -Wl,-rpath," +
                               prefix +
                               "/lib -Wl,--allow-shlib-undefined,--no-as-needed -loshmem -lmpi";
  expect_report_after(GENERATE(session, shmem), compiler, open_mpi_5("", "1"));
}

TEST_CASE("run inspects after Intel MPI starts", "[all]") {
  const std::string compiler =
      "gcc -Wl,--allow-shlib-undefined,--no-as-needed " + conda + "/intel-mpi/lib/libmpi.so.12";
  expect_report_after("int MPI_Init(); int main() { MPI_Init(0L, 0L);", compiler, intel_mpi());
}

TEST_CASE("run is silent on Open MPI's launcher, which closes its own signal handlers") {
  const stack mpi = debian_open_mpi("", "1");
  const outcome done = run(mpi.setup, command + "run -- " + mpi.launcher + " true");
  CHECK(done.status == 0);
  CHECK(done.err.empty());
}
