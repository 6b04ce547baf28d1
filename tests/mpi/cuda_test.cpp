// UCX's real CUDA hook, on the toolkit's stub driver and on a GPU where there is one.
#include <support/expect.hpp>

using namespace support;

namespace {

const std::string libraries = conda + "/ucx-cuda/lib";
const std::string stub_driver = "export LD_LIBRARY_PATH=" + build_root + "/tests/mpi/stub\n";

std::string hook_mode(const std::string& mode) {
  return "export UCX_MEM_CUDA_HOOK_MODE=" + mode + "\n";
}

std::string with_driver(const std::string& user) {
  return subject() + "open=" + libraries +
         "/libucs.so.0,global open=libcuda.so.1,global open=" + fixture(user) + ",global,now ";
}

std::string user_of(const std::string& runtime) { return with_driver(runtime + "_cudart_user"); }

}  // namespace

TEST_CASE("CUDA is described, and silent while nothing tracks its memory", "[all]") {
  const std::string runtime = GENERATE("shared", "static");
  const report made = expect_silence(stub_driver + hook_mode("none"), user_of(runtime) + "check");
  CHECK(contains(made.json, runtime == "shared" ? "shared runtime 13."
                                                : "static runtime in libstatic_cudart_user.so"));
  CHECK(contains(made.json, "driver libcuda.so.1"));
  CHECK(made.hops("cuMemAlloc_v2") == "symbol:cuda");
  CHECK_FALSE(made.has("bypassed-cuda-hook"));
}

TEST_CASE("patches in the driver catch every caller", "[all]") {
  const report made = expect_silence(stub_driver + hook_mode("bistro"),
                                     user_of(GENERATE("shared", "static")) +
                                         "track_device_memory check expect_driver_free_to_be_seen");
  CHECK(made.hops("cuMemFree_v2") == "symbol:cuda patch:ucm-cuda");
  CHECK(made.state("ucm-cuda") == "live");
  CHECK_FALSE(made.has("bypassed-cuda-hook"));
}

TEST_CASE("a library that wraps a free and passes it on does not hide the patch", "[all]") {
  const std::string program = user_of("shared") + "open=" + fixture("cuda_user") +
                              ",now track_device_memory check expect_driver_free_to_be_seen";
  const std::string setup = stub_driver + preload({fixture("gpu_free_wrapper")});
  const report made = expect_silence(setup + hook_mode("bistro"), program);
  CHECK(made.hops("cuMemFree_v2", "libcuda_user.so") == "symbol:unknown");
  CHECK_FALSE(made.has("bypassed-cuda-hook"));
  expect_alarms({"error bypassed-cuda-hook"}, setup + hook_mode("none"), program);
}

TEST_CASE("rewritten slots catch a shared runtime, with a note", "[all]") {
  const report made =
      expect_silence(stub_driver + hook_mode("reloc"),
                     user_of("shared") + "track_device_memory check expect_free_to_be_seen");
  CHECK(made.hops("cudaMalloc", "libshared_cudart_user.so") == "got:ucm-cuda");
  CHECK(made.find("bypassed-cuda-hook").severity == "note");
}

TEST_CASE("a static runtime avoids rewritten slots, and every caller avoids no hook", "[all]") {
  const auto [mode, runtime, alarm] =
      GENERATE(table<std::string, std::string, std::string>({{"reloc", "static", "warning"},
                                                             {"none", "static", "warning"},
                                                             {"none", "shared", "error"}}));
  const std::string setup = stub_driver + hook_mode(mode);
  const std::string program = user_of(runtime) + "track_device_memory ";
  expect_harm(setup, program + "expect_free_to_be_seen");
  expect_harm(setup, program + "expect_driver_free_to_be_seen");
  const finding bypass = expect_alarms({alarm + " bypassed-cuda-hook"}, setup, program + "check")
                             .find("bypassed-cuda-hook");
  expect_cures_to_work(bypass, setup, program + "check");
  expect_silence(setup + shell_cures(bypass).at(0),
                 program + "check expect_driver_free_to_be_seen");
}

TEST_CASE("a registration cache needs the frees, and is cleared for just those that are hooked",
          "[all]") {
  const std::string program = with_driver("device_cache") + "cache_device_memory ";
  const report made = expect_silence(stub_driver + hook_mode("bistro"),
                                     program + "check expect_cache_to_see_frees");
  CHECK(contains(made.cleared, "cuMemFreeAsync, cuMemFree and cuMemUnmap"));
  CHECK_FALSE(contains(made.cleared, "_ptsz"));
}

TEST_CASE("a free that UCX does not hook leaves its registration cache deaf", "[all]") {
  const auto [mode, user, cures] = GENERATE(table<std::string, std::string, std::size_t>(
      {{"none", "device_cache", 2}, {"bistro", "per_thread_device_cache", 1}}));
  const std::string setup = stub_driver + hook_mode(mode) + "export UCX_MEMTYPE_CACHE=n\n";
  const std::string program = with_driver(user) + "cache_device_memory ";
  expect_harm(setup, program + "expect_cache_to_see_frees");
  const finding bypass = expect_alarms({"error bypassed-cuda-hook"}, setup, program + "check")
                             .find("bypassed-cuda-hook");
  CHECK(bypass.summary == "CUDA memory can be freed without UCX being told");
  CHECK(bypass.cures.size() == cures);
  expect_cures_to_work(bypass, setup, program + "check expect_cache_to_see_frees");
}

// ctest runs it only where there is a device.
TEST_CASE("on a GPU there is an alarm exactly where an allocation is missed", "[.gpu]") {
  const std::string setup = hook_mode(GENERATE("bistro", "reloc", "none"));
  const outcome done = run(setup, user_of(GENERATE("shared", "static")) +
                                      "track_device_memory check expect_allocation_to_be_seen");
  INFO(done);
  REQUIRE((done.status == 0 || done.status == 3));
  CHECK(done.only_report().alarms().empty() == (done.status == 0));
}
