// UCX's real hook for ROCm over the real ROCr library, as Debian 13 ships them, without a GPU.
#include "site.hpp"

using namespace support;

namespace {

outcome run_user(const std::string& user, const std::string& steps, const std::string& cure = "") {
  return run_at_site("export UCX_LOG_LEVEL=error\n" + cure + "\n" + subject() +
                     "open=libucs.so.0,global open=libhsa-runtime64.so.1,global open=" +
                     fixture(user) + " track_device_memory " + steps);
}

}  // namespace

TEST_CASE("UCX's ROCm hook hears of a pool's frees, and is no alarm") {
  const outcome done = run_user("rocm_pool_user", "check expect_no_stale_memory_type");
  INFO(done);
  CHECK(done.status == 0);
  const report made = done.only_report();
  CHECK(made.alarms() == words{});
  CHECK(made.state("ucm-rocm") == "live");
  CHECK(made.hops("hsa_amd_memory_pool_free", "librocm_pool_user.so") == "got:ucm-rocm");
}

TEST_CASE("UCX's ROCm hook misses virtual memory, and the cure ends the finding") {
  CHECK(is_harm(run_user("rocm_virtual_user", "expect_no_stale_memory_type").status));
  const outcome done = run_user("rocm_virtual_user", "check");
  INFO(done);
  const report made = done.only_report();
  CHECK(made.alarms() == words{"error bypassed-gpu-hook"});
  CHECK(made.find("bypassed-gpu-hook").entry_points == words{"hsa_amd_vmem_unmap"});
  const outcome cured = run_user("rocm_virtual_user", "check expect_no_stale_memory_type",
                                 shell_cures(made.find("bypassed-gpu-hook")).at(0));
  CHECK(cured.status == 0);
  CHECK(cured.only_report().alarms() == words{});
}
