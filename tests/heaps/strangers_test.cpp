// Objects that hookcheck does not know by name.
#include <support/expect.hpp>

using namespace support;

TEST_CASE("a tracer that passes malloc and free on is no heap") {
  const std::string tracer =
      fixture(GENERATE("forwarding_tracer", "full_tracer", "trailer_wrapper"));
  const std::string beneath = GENERATE(std::string{}, jemalloc, tcmalloc);
  const std::string threads = GENERATE("", "start_busy_threads ");
  const report made =
      expect_silence(preload(beneath.empty() ? words{tracer} : words{tracer, beneath}),
                     subject(GENERATE("pie", "no_pie")) + threads + "check work");
  CHECK(made.hops("malloc") == "symbol:unknown");
  CHECK(made.state("unknown") == "live");
  CHECK(contains(made.allocator, ", behind lib"));
  CHECK(made.unchecked == words{});
  CHECK_FALSE(made.has("shadowed-allocator"));
}

TEST_CASE("a tracer over mimalloc, which reuses blocks late, adds nothing to its fault") {
  const report made =
      expect_alarms({"error misaligned-allocation"},
                    preload({fixture("forwarding_tracer"), mimalloc}), subject() + "check");
  CHECK(made.unchecked == words{});
}

TEST_CASE("a tracer that rewrites slots is seen, and is no heap") {
  const report made = expect_silence(
      "", subject() + "open=" + fixture("slot_rewriter") + " rewrite_slots check work");
  CHECK(made.hops("malloc") == "got:unknown");
  CHECK(made.hops("malloc", "libc.so.6") == "symbol:glibc");
  CHECK(made.unchecked == words{});
}

TEST_CASE("libbsd's reallocarray is no heap") {
  const report made = expect_silence(preload({"libbsd.so.0"}), subject() + "check work");
  CHECK(made.unchecked == words{});
}

TEST_CASE("an unknown heap that has every entry point is silent") {
  const report made = expect_silence(preload({fixture("private_heap")}), subject() + "check work");
  CHECK(made.allocator == fixture("private_heap"));
}

TEST_CASE("an unknown object that keeps its own blocks splits the heap") {
  const auto [name, entry] = GENERATE(table<std::string, std::string>(
      {{"incomplete_heap", "aligned_alloc"}, {"header_wrapper", "calloc"}}));
  const std::string setup = preload({fixture(name)});
  expect_harm(setup, subject() + "work");
  const finding split =
      expect_alarms({"error split-heap"}, setup, subject() + "check").find("split-heap");
  CHECK(split.layers == words{"unknown", "glibc"});
  CHECK(contains(split.entry_points, entry));
  CHECK(contains(split.evidence, "they are two heaps"));
  expect_cures_to_work(split, setup, subject() + "check work");
}

TEST_CASE(
    "a pool behind new is whole under the C++ runtime, and split by an allocator's sized delete") {
  expect_silence(preload({fixture("pooled_new")}), subject() + "check work");
  const std::string setup = preload({fixture("pooled_new"), jemalloc});
  expect_harm(setup, subject() + "work");
  const finding split =
      expect_alarms({"error split-heap"}, setup, subject() + "check").find("split-heap");
  CHECK(contains(split.entry_points, "_ZdlPvm"));
  expect_cures_to_work(split, setup, subject() + "check work");
}

TEST_CASE("a program's own copy of the C++ runtime is no heap") {
  const std::string beneath = GENERATE(std::string{}, jemalloc, tcmalloc, tbbmalloc);
  const report made = expect_silence(beneath.empty() ? "" : preload({beneath}),
                                     subject("static_libstdcxx") + "check work");
  CHECK(made.unchecked == words{});
}

TEST_CASE("a wrapper with a long trailer is no heap") {
  expect_silence(preload({fixture("long_trailer_wrapper"), GENERATE(jemalloc, tcmalloc)}),
                 subject() + "check work");
}

TEST_CASE("misalignment behind a wrapper is the allocator's") {
  const std::string setup =
      preload({GENERATE(fixture("full_tracer"), std::string{"libc_malloc_debug.so.0"}), mimalloc});
  const finding wrong = run(setup, subject() + "check").only_report().find("misaligned-allocation");
  CHECK(wrong.layers == words{"mimalloc"});
  expect_cures_to_work(wrong, setup, subject() + "check work");
}

TEST_CASE("glibc's debug library has a heap of its own while it checks") {
  const std::string checking = "export MALLOC_CHECK_=3\n";
  const std::string debug = "libc_malloc_debug.so.0";
  const std::string plugin = "open=" + fixture("plugin") + ",deep ";
  expect_silence(preload({debug}), subject() + plugin + "check plugin_work");
  const auto [setup, steps, work] = GENERATE_COPY(table<std::string, std::string, std::string>(
      {{checking + preload({debug}), plugin, "plugin_work"},
       {checking + preload({fixture("forwarding_tracer"), debug}), "", "work"},
       {preload({debug, jemalloc}), "", "work"}}));
  expect_harm(setup, subject() + steps + work);
  expect_alarms({"error split-heap"}, setup, subject() + steps + "check");
}

TEST_CASE("heaptrack, which also wraps mimalloc's names, is no heap") {
  const scratch place;
  const report made = expect_silence("export DUMP_HEAPTRACK_OUTPUT=" + place.path + "/trace\n" +
                                         preload({"/usr/lib/heaptrack/libheaptrack_preload.so"}),
                                     subject() + "check work");
  CHECK(made.state("mimalloc") == "absent");
  CHECK(contains(made.allocator, "behind libheaptrack"));
}

TEST_CASE("a wrapper that may pass foreign blocks on is unchecked, and no error") {
  const report made = expect_silence(preload({"libmemusage.so"}), subject() + "check");
  CHECK(contains(made.unchecked, "blocks can cross"));
}

TEST_CASE("the resolver of an IFUNC is not taken for the function") {
  const std::string variant = GENERATE("pie", "no_pie", "with_guard_malloc");
  const report made =
      expect_silence(preload({fixture("ifunc_tracer")}), subject(variant) + "check work");
  CHECK(contains(made.allocator, "behind"));
  CHECK(made.unchecked == words{});
}

TEST_CASE("under an auditor, a slot that should be bound at load time is no hook") {
  const report made = expect_silence(
      "export SOTRUSS_FROMLIST=none LD_AUDIT=$(echo /usr/lib/*/audit/sotruss-lib.so)",
      subject("bind_now") + "check");
  for (const route& way : made.routes) CHECK_FALSE(contains(way.hops, "got:"));
}
