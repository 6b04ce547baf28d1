// One binary checks the buffers of every MPI, from every language, and beside a profiler.
#include "jobs.hpp"

using namespace buffer_tests;

namespace {

void expect_checked(const stack& mpi, const std::string& command, const std::string& setup = "") {
  expect_silence(run_job(mpi, command + " healthy 65536", setup));
  for (const auto& [bug, kind] :
       {std::pair{"recv-column", "overflow"}, std::pair{"isend-free", "free-in-flight"}})
    expect_named(run_job(mpi, command + " " + bug + " 8", setup), "buffers.c", bug, kind);
}

}  // namespace

TEST_CASE("Open MPI 5, Intel MPI and the standard ABI are checked", "[all]") {
  const stack mpi = GENERATE(
      stack{"openmpi_5", support::on_loopback(support::conda + "/openmpi-5/bin/mpirun", true) +
                             " --mca pml ob1 --mca btl self,sm --mca osc ^ucx -n 2"},
      stack{"standard_abi", support::conda + "/mpich-5/bin/mpiexec" + hydra}, intel_mpi);
  expect_checked(mpi, guarded + built + "buffers_" + mpi.name);
}

TEST_CASE("a profiler keeps counting, and the buffers are checked") {
  const std::string setup =
      support::preload({support::fixture(GENERATE("mpi_profiler", "dlsym_mpi_profiler"))});
  const std::string program = built + "buffers_openmpi";
  expect_checked(open_mpi, guarded + program, setup);
  const std::string counted =
      line_after(run_job(open_mpi, program + " healthy 8", setup).out, "profiled");
  CHECK(!counted.empty());
  CHECK(line_after(run_job(open_mpi, guarded + program + " healthy 8", setup).out, "profiled") ==
        counted);
}

TEST_CASE("a program that has the guard of its own is checked under a plain run") {
  expect_checked(open_mpi, "hookcheck run -- " + built + "buffers_with_guard");
}

TEST_CASE("the buffers of mpi4py are checked") {
  const std::string script = R"(/usr/bin/python3 -c '
import ctypes, sys
from mpi4py import MPI
world = MPI.COMM_WORLD
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
block = ctypes.c_void_p(libc.malloc(5000))
request = world.Irecv([(ctypes.c_char * 5000).from_address(block.value), MPI.BYTE], 1 - world.rank)
if len(sys.argv) > 1: libc.free(block)
world.Send(bytearray(5000), 1 - world.rank)
request.Wait()
libc.free(block)
print("rank %d: done" % world.allgather(world.rank)[world.rank])')";
  expect_silence(run_job(open_mpi, guarded + script));
  CHECK(contains(run_job(open_mpi, guarded + script + " faulty").err,
                 "was freed while MPI_Irecv still had it"));
}

TEST_CASE("an MPI that the program opens and starts by dlsym is checked") {
  const outcome done = run_job(mpich, guarded + R"(/usr/bin/python3 -c '
import ctypes
mpi, libc = ctypes.CDLL("libmpich.so.12"), ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
mpi.MPI_Init(None, None)
mpi.MPI_Bcast(ctypes.c_void_p(libc.malloc(40)), 50, 0x4c00010d, 0, 0x44000000)')");
  INFO(done);
  CHECK(contains(done.err, "MPI_Bcast reaches 10 bytes past the end of a block of 40"));
}

TEST_CASE("an error handler may throw out of a call") {
  const stack mpi = GENERATE(open_mpi, mpich);
  expect_silence(run_job(mpi, guarded + built + "throwing_" + mpi.name));
}

TEST_CASE("an MPI that is not known is passed through, and said to be unchecked") {
  const outcome done = run(with_command, guarded + built + "unknown_mpi_user");
  INFO(done);
  CHECK((done.status == 0 && done.out == "sent 100d\n"));
  CHECK(contains(done.err, "cannot check the MPI buffers of unknown_mpi_user"));
  expect_clean(with_command, "hookcheck run -- " + built + "unknown_mpi_user");
}

TEST_CASE("a program with no MPI sees no name of it") {
  CHECK(expect_clean(with_command, guarded + R"(/usr/bin/python3 -c '
import ctypes
print([hasattr(ctypes.CDLL(None), name) for name in ("MPI_Send", "PMPI_Wait", "MPI_Init", "free")])')")
            .out == "[False, False, False, True]\n");
}
