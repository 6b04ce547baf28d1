// glibc's hook variables, on real old glibc and on this one.
#include <support/expect.hpp>

using namespace support;

namespace {

/// A process whose `malloc` calls hooks, with two libraries that can set them.
struct hooked_host {
  std::string setup;
  std::string program;
  std::string first_hop;
};

hooked_host host(const std::string& variant) {
  const bool old = contains(variant, "glibc");
  const std::string prefix = old ? "old_" : "";
  return {old ? "" : preload({"libc_malloc_debug.so.0"}),
          subject(variant) + "open=" + fixture(prefix + "second_hook_setter") +
              " open=" + fixture(prefix + "hook_setter") + " ",
          old ? "symbol:glibc" : "symbol:glibc-debug"};
}

hooked_host each_host() {
  return host(GENERATE(by_tier({"pie", "no_pie"}, {"glibc_2_12", "glibc_2_17"})));
}

}  // namespace

TEST_CASE("a clean process on an old glibc is silent", "[all]") {
  const auto [variant, version] =
      GENERATE(table<std::string, std::string>({{"glibc_2_12", "2.12"}, {"glibc_2_17", "2.17"}}));
  const report made =
      expect_silence("", subject(variant) + "check work start_busy_threads inspect_often check");
  CHECK(made.version("glibc") == version);
  CHECK(made.findings.empty());
  CHECK(made.unchecked == words{});
  CHECK(made.hops("memalign") == "symbol:glibc");
}

TEST_CASE("glibc's own checks and tracing are no foreign hooks") {
  const std::string variant = GENERATE(by_tier({"pie"}, {"glibc_2_12", "glibc_2_17"}));
  const std::string steps =
      "open=" + fixture(variant == "pie" ? "legacy_steps" : "old_legacy_steps");
  const std::string setup = host(variant).setup;
  CHECK(expect_silence(setup + "export MALLOC_CHECK_=3", subject(variant) + "check work")
            .findings.empty());
  CHECK(expect_silence(setup + "export MALLOC_TRACE=trace",
                       subject(variant) + steps + " start_mtrace check work")
            .findings.empty());
  CHECK(expect_silence(
            setup, subject(variant == "pie" ? "with_mcheck" : "glibc_2_17_mcheck") + "check check")
            .findings.empty());
}

TEST_CASE("one tracer on one hook is a hop and no finding, and inspection leaves it in place") {
  const hooked_host process = each_host();
  const report made = expect_silence(
      process.setup, process.program + "trace_malloc check check expect_to_hear work");
  CHECK(made.hops("malloc") == process.first_hop + " hook-variable:unknown");
  CHECK(made.hops("free") == process.first_hop);
  CHECK(made.findings.empty());
}

TEST_CASE("a tracer on malloc and free is silent") {
  const hooked_host process = each_host();
  const report made = expect_silence(
      process.setup, process.program + "trace_malloc trace_free check expect_to_hear work");
  CHECK(made.unchecked == words{});
}

TEST_CASE("a hook that the program sets through its own copy of the variable is seen", "[all]") {
  const report made =
      expect_silence("", subject("glibc_2_17_own_hook") + "trace_malloc check expect_to_hear");
  CHECK(made.hops("malloc") == "symbol:glibc hook-variable:unknown");
}

TEST_CASE("a hook that this glibc never calls is dead") {
  const std::string program = host(GENERATE("pie", "no_pie")).program + "trace_malloc ";
  expect_harm("", program + "expect_to_hear");
  const finding dead =
      expect_alarms({"warning dead-hook"}, "", program + "check").find("dead-hook");
  CHECK(contains(dead.summary, "libhook_setter.so set __malloc_hook"));
  expect_cures_to_work(dead, "", program + "check expect_to_hear");
}

TEST_CASE("a hook that another allocator never calls is dead", "[all]") {
  const std::string program = host("glibc_2_17").program + "trace_malloc ";
  const std::string setup = preload({fixture("old_private_heap")});
  expect_harm(setup, program + "expect_to_hear");
  const report made = run(setup, program + "check").only_report();
  expect_cures_to_work(made.find("dead-hook"), setup, program + "check expect_to_hear");
}

TEST_CASE("a private heap on all four hooks is silent, and without memalign splits the heap") {
  const hooked_host process = each_host();
  expect_silence(process.setup, process.program + "take_heap check work");
  expect_harm(process.setup, process.program + "take_heap_but_memalign work");
  const report made = expect_alarms({"error split-heap"}, process.setup,
                                    process.program + "take_heap_but_memalign check");
  CHECK(contains(made.find("split-heap").entry_points, "memalign"));
  CHECK(contains(made.find("split-heap").cures, "set all four"));
}

TEST_CASE("aligned calls are tried through the memalign hook") {
  const hooked_host process = each_host();
  expect_harm(process.setup, process.program + "take_heap_misaligning work");
  expect_alarms({"error misaligned-allocation"}, process.setup,
                process.program + "take_heap_misaligning check");
}

TEST_CASE("two owners of hooks are a warning") {
  const hooked_host process = each_host();
  expect_alarms({"warning split-heap"}, process.setup,
                process.program + "trace_malloc second_trace_free check");
}

TEST_CASE("a hook that is replaced without chaining is displaced, and with chaining is not") {
  const hooked_host process = each_host();
  const std::string first = process.program + "trace_malloc remember ";
  expect_harm(process.setup, first + "second_trace_malloc expect_to_hear");
  expect_alarms({"warning displaced-hook"}, process.setup, first + "second_trace_malloc compare");
  const report chained =
      expect_silence(process.setup, first + "second_chain_malloc compare expect_to_hear");
  CHECK(contains(chained.unchecked, "passes calls on"));
}

TEST_CASE("a hook in a closed library dangles") {
  const hooked_host process = each_host();
  const std::string closed = process.program + "trace_malloc close ";
  expect_harm(process.setup, closed + "work");
  const report made = expect_alarms({"error dangling-hook"}, process.setup, closed + "check");
  CHECK(contains(made.find("dangling-hook").entry_points, "malloc"));
}

TEST_CASE(
    "an allocator without __libc_memalign splits an old loader's heap once there is dynamic TLS",
    "[all]") {
  const std::string setup = preload({fixture("old_private_heap")});
  const std::string program = subject(GENERATE("glibc_2_12", "glibc_2_17"));
  CHECK(contains(
      expect_silence(setup, program + "check work join_threads").find("split-heap").entry_points,
      "__libc_memalign"));
  const std::string with_tls = program + "open=" + fixture("old_legacy_steps");
  expect_harm(setup, with_tls + " use_thread_local_data");
  const finding split =
      expect_alarms({"error split-heap"}, setup, with_tls + " check").find("split-heap");
  CHECK(split.entry_points == words{"__libc_memalign"});
  expect_cures_to_work(split, setup, with_tls + " check use_thread_local_data");
}

TEST_CASE("a private heap without a realloc hook splits the heap") {
  const hooked_host process = each_host();
  expect_harm(process.setup, process.program + "take_heap_but_realloc work");
  expect_alarms({"error split-heap"}, process.setup,
                process.program + "take_heap_but_realloc check");
}

TEST_CASE("a hook behind a wrapper is not dead", "[all]") {
  expect_silence(preload({fixture("old_full_tracer")}),
                 host("glibc_2_17").program + "trace_malloc check expect_to_hear");
}

TEST_CASE("the cure for a dead hook under jemalloc also brings in the debug library") {
  const std::string program = host("pie").program + "trace_malloc check";
  const finding dead =
      expect_alarms({"warning dead-hook"}, preload({jemalloc}), program).find("dead-hook");
  expect_cures_to_work(dead, preload({jemalloc}), program + " expect_to_hear");
}
