// Jobs that open the network with no MPI, and libfabric's real cxi provider over a stand-in for its
// driver.
#include "faults.hpp"

using namespace support;

namespace {

const std::string slingshot =
    preload({fixture("libcxi_stand_in")}) +
    "export CXIP_SKIP_AMA_CHECK=1 CXIP_SKIP_RH_CHECK=1 SLINGSHOT_VNIS=10 SLINGSHOT_DEVICES=cxi0 "
    "SLINGSHOT_SVC_IDS=1 FI_PROVIDER=^verbs,psm3,tcp,udp,sockets\n";
const std::string plugin = "open=" + fixture("cxi_steps") + " ";
const std::string open_ucx = "open=" + libucs + " ";
const std::string open_rocm = "open=libhsa-runtime64.so.1 ";
const std::string as_json = "export HOOKCHECK_FORMAT=json HOOKCHECK_OUTPUT=-\n";

std::string under_run(const std::string& steps, const std::string& options = "") {
  return command + "run " + options + " -- " + subject() + steps;
}

/// It has a /dev of its own, with or without a kdreg2 that opens.
std::string with_devices(const std::string& names) {
  return "unshare --map-root-user --mount sh -c 'mount -t tmpfs dev /dev && for name in null " +
         names + "; do touch /dev/$name; done && exec \"$@\"' -";
}

}  // namespace

TEST_CASE("a cxi cache that hears is silent under run, which reports on the open domain", "[all]") {
  const std::string steps = plugin + "open_cxi_domain expect_cxi_cache expect_fresh_cxi_cache";
  const outcome quiet = run(slingshot, under_run(steps));
  INFO(quiet);
  CHECK(quiet.status == 0);
  CHECK(quiet.err.empty());
  CHECK(contains(
      expect_silence(slingshot + as_json + "export HOOKCHECK=report", under_run(steps)).cleared,
      "libfabric was told of each test page that was released"));
}

TEST_CASE("run names a deaf cxi cache with no MPI, and each cure suits Slingshot", "[all]") {
  const std::string steps =
      plugin + GENERATE(open_ucx + "open_cxi_domain ", "open_cxi_domain " + open_ucx);
  expect_harm(slingshot, subject() + steps + "expect_fresh_cxi_cache");
  const outcome done = run(slingshot + as_json, under_run(steps));
  INFO(done);
  const finding lost = done.only_report().find("lost-events");
  CHECK(lost.severity == "error");
  CHECK_FALSE(contains(lost.cures, "userfaultfd"));
  expect_cures_to_work(lost, slingshot,
                       subject() + steps + "check expect_fresh_cxi_cache grow_registered_block");
  CHECK(run(slingshot, under_run(steps + "expect_cxi_cache expect_fresh_cxi_cache", "--repair"))
            .status == 0);
}

TEST_CASE("a library that was opened past run is judged at exit", "[all]") {
  const outcome done =
      run(slingshot + as_json, under_run(plugin + "open_cxi_domain open_ucx_by_name_and_exit"));
  INFO(done);
  CHECK(done.only_report().alarms() == words{"error lost-events"});
}

TEST_CASE("where UCX needs its cache, cxi loses only that of host memory", "[all]") {
  const finding lost = expect_fault(
      {"error lost-events"}, without_mpi(slingshot),
      plugin + "open_cxi_domain open=" + fixture("ucx_1_13_cache") + " start_ucx_cache",
      "expect_fresh_cxi_cache expect_fresh_ucx_cache grow_registered_block");
  CHECK(contains(lost.cures, "export FI_MR_CACHE_MONITOR=disabled"));
  CHECK_FALSE(contains(lost.cures, "FI_MR_CACHE_MAX_COUNT"));
}

TEST_CASE("the userfaultfd monitor, which no cure offers, hangs a program that grows a block",
          "[all]") {
  const std::string program = subject() + plugin + "open_cxi_domain ";
  const std::string setup = slingshot + "export FI_MR_CACHE_MONITOR=userfaultfd";
  // An ordinary user may get no such monitor, and then has no cache.
  const bool has_cache = run(setup, program + "expect_cxi_cache").status == 0;
  CHECK(is_harm(run(setup, program + "grow_registered_block").status) == has_cache);
}

TEST_CASE("kdreg2 is offered where its device opens and libfabric is built for it", "[all]") {
  // No package has that monitor, so a copy of libfabric is given the mark of one that has.
  const std::string marked =
      "LC_ALL=C sed 's,kdreg2 monitor not available,/dev/kdreg2 is not available,' " + conda +
      "/mvapich/lib/libfabric.so.1 >libfabric.so.1\nexport LD_LIBRARY_PATH=$PWD:" + conda +
      "/mvapich/lib\n";
  const auto [setup, devices, is_offered] = GENERATE_COPY(table<std::string, std::string, bool>(
      {{marked, "kdreg2", true}, {marked, "", false}, {"", "kdreg2", false}}));
  const report made =
      expect_alarms({"error lost-events"}, setup + slingshot,
                    subject() + plugin + open_ucx + "open_cxi_domain check", with_devices(devices));
  CHECK(contains(made.find("lost-events").cures, "FI_MR_CACHE_MONITOR=kdreg2") == is_offered);
}

TEST_CASE("cxi beside ROCm is warned of only without its cache", "[all]") {
  const std::string program = subject() + open_rocm + plugin + "open_cxi_domain check";
  const std::string setup =
      slingshot + "export " +
      GENERATE("FI_MR_CACHE_MAX_COUNT=0", "FI_MR_ROCR_CACHE_MONITOR_ENABLED=0") + "\n";
  const report made = expect_alarms({"warning known-defect"}, setup, program);
  CHECK(contains(made.findings.at(0).evidence, "ofiwg/libfabric#12773"));
  expect_cures_to_work(made.findings.at(0), setup, program);
  expect_silence(setup, subject() + plugin + "open_cxi_domain check");
  expect_silence(setup, subject() + open_rocm + plugin + "check");
}

TEST_CASE("memhooks beside a GPU runtime are a note, with a cure that suits cxi", "[all]") {
  const std::string program = subject() + open_rocm + plugin + "open_cxi_domain check";
  const finding known = expect_silence(slingshot, program).find("known-defect");
  CHECK(contains(known.evidence, "ofiwg/libfabric#9003"));
  REQUIRE(shell_cures(known).size() == 1);
  CHECK_FALSE(expect_silence(slingshot + shell_cures(known)[0], program).has("known-defect"));
  CHECK_FALSE(
      expect_silence(slingshot, subject() + plugin + "open_cxi_domain check").has("known-defect"));
}

TEST_CASE("run inspects when a UCX context is opened, and gives each caller its own copy of UCX") {
  const std::string setup = as_json + "export UCX_TLS=self,sm\n";
  const std::string steps = "open=" + fixture("other_ucp") + " open=" + fixture("ucx_1_13_cache") +
                            " start_ucx_cache open=" + fixture("ucp_steps") + " ";
  const outcome healthy = run(setup, under_run(steps + "open_ucx_context"));
  INFO(healthy);
  CHECK(healthy.status == 0);
  CHECK(healthy.out.empty());

  if (!is_debian_12) return;  // UCX 1.18 hears the calls that the tracer passes on
  const std::string deaf = setup + preload({fixture("munmap_tracer")});
  CHECK(run(deaf, under_run(steps)).out.empty());
  CHECK(run(deaf, under_run(steps + "open_ucx_context")).only_report().alarms() ==
        words{"error lost-events"});
}

TEST_CASE("under run, a plugin gets its own copy of UCX also by a tail call") {
  const std::string binding = GENERATE(" ", ",now ");
  const std::string other = "open=" + fixture("other_ucp_user") + binding;
  const std::string third = "open=" + fixture("third_ucp_user") + GENERATE(" ", ",now ");
  for (const std::string& steps : {other + third, third + other}) {
    CHECK(run("", under_run(steps + "call_third_ucp call_third_ucp")).status == 0);
    CHECK(run("", under_run(steps + "call_other_ucp")).status ==
          run("", subject() + steps + "call_other_ucp").status);
  }
  CHECK(run("", subject() + other + "call_other_ucp").status != 0);
}
