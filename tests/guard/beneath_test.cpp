// The guard over old glibc, over Open MPI's old heap, and over the hooks of UCX.
#include "programs.hpp"

using namespace guard_tests;

TEST_CASE("bugs that crash later inside ptmalloc2 on glibc 2.17 are named at the faulty block",
          "[all]") {
  const std::string scenario = GENERATE("overrun", "double-free");
  // `env` itself runs on the glibc of this machine, and must not be given the old library.
  const std::string launch =
      "env OMPI_MCA_mpi_leave_pinned=1 LD_PRELOAD=" + support::fixture("old_ptmalloc2_stand_in") +
      " " + folder + "late_crashes_2_17 ";
  const outcome bare = run(off, launch + scenario);
  INFO(bare);
  CHECK(bare.status == 139);
  CHECK(bare.out == "past the bug\ncrashed in " + support::fixture("old_ptmalloc2_stand_in"));

  const outcome done =
      expect_violation(scenario == "overrun" ? "overflow" : "double-free", on, launch + scenario);
  INFO(done);
  CHECK(done.out.empty());
  CHECK(contains(line_after(done.err, "block:"), "1008 bytes"));
  CHECK(contains(line_after(done.err, "allocated:"), "make_faulty_block"));
  expect_clean(on, launch + scenario + " mended");
}

TEST_CASE("a whole program is guarded on glibc 2.12", "[all]") {
  const std::string program = folder + "whole_program_2_12 ";
  const std::string depth = GENERATE(on, thorough);
  for (const char* scenario : {"c-family", "bad-input", "operators", "failing-new", "forks"})
    expect_clean(depth, program + scenario);
  expect_violation("use-after-free", depth, program + "write-after-main");
}

TEST_CASE("a guarded MPI program over UCX still has its unmap events delivered") {
  const std::string depth = GENERATE(on, thorough);
  const std::string shared_memory = "export UCX_TLS=self,sm UCX_NET_DEVICES=lo FI_PROVIDER=shm\n";
  const std::string over_ucx =
      " --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any --mca btl self";
  for (const outcome& done : {run(shared_memory + depth, folder + "mpi_unmaps_mpich",
                                  "mpiexec.mpich -launcher fork -hosts 127.0.0.1 -iface lo -n 2"),
                              run(shared_memory + depth, folder + "mpi_unmaps_openmpi",
                                  support::open_mpirun + over_ucx + " -n 2")}) {
    INFO(done);
    CHECK(done.status == 0);
    CHECK(contains(done.out, "rank 0 heard"));
    CHECK(contains(done.out, "rank 1 heard"));
  }
}

TEST_CASE("a hook that frees under the allocator's lock is not sent back into the allocator") {
  expect_clean(on, folder + "hooked_heap");
}
