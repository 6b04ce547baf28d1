// An MPI's own hook on a GPU's frees, and Cray's transport layer for GPUs. tests/site has UCX's
// real hook for ROCm.
#include "faults.hpp"

using namespace support;

namespace {

const std::string open_loader = "open=libze_loader.so.1,global ";
const std::string open_mpi = "open=" + fixture("gpu_free_hook") + ",global ";
const std::string free_block = "open=" + fixture("level_zero_user") + ",now free_on_gpu";

}  // namespace

// Without a device, the loader of Debian 13 dies in `zeMemFree`.
TEST_CASE("MPICH does not hear of a free when Level Zero comes before it", "[debian12]") {
  const finding bypass =
      expect_fault({"error bypassed-gpu-hook"}, without_mpi(""),
                   open_loader + open_mpi + free_block, "expect_mpi_to_have_heard");
  CHECK(bypass.layers == words{"mpich-gpu"});
  CHECK(bypass.entry_points == words{"zeMemFree"});
  REQUIRE(bypass.cures.size() == 2);
  CHECK(contains(bypass.cures[0], "export LD_PRELOAD="));
  CHECK(contains(bypass.cures[1], "export MPIR_CVAR_CH4_IPC_GPU_HANDLE_CACHE=disabled"));
  expect_silence("export MPICH_ENABLE_GPU=0",
                 subject() + open_loader + open_mpi + free_block + " check");
}

TEST_CASE("MPICH before Level Zero is silent", "[debian12]") {
  const report made = expect_silence(
      "", subject() + open_mpi + open_loader + free_block + " check expect_mpi_to_have_heard");
  CHECK(contains(made.cleared, "MPICH gets every imported call to zeMemFree"));
  CHECK(made.hops("zeMemFree") == "symbol:unknown");
}

TEST_CASE("Cray MPICH with GPU support needs its transport layer") {
  const std::string asked = "export MPICH_GPU_SUPPORT_ENABLED=1";
  const std::string program = subject() + "open=" + fixture("mpi_gnu_123") + " ";
  expect_harm(asked, program + "PMPI_Init");
  CHECK(expect_alarms({"warning known-defect"}, asked, program + "check")
            .find("known-defect")
            .layers == words{"cray-mpich"});
  expect_silence("", program + "check PMPI_Init");
  expect_silence(asked, program + "open=" + fixture("mpi_gtl_hsa") + ",global check PMPI_Init");
}
