// hookcheck's guard as a layer of the report.
#include <support/expect.hpp>

using namespace support;

TEST_CASE("the report shows the guard and the allocator beneath it") {
  const auto [library, id] = GENERATE(table<std::string, std::string>(
      {{"", "glibc"}, {jemalloc, "jemalloc"}, {mimalloc, "mimalloc"}}));
  const report made = expect_silence(library.empty() ? "" : preload({library}),
                                     subject("with_guard_malloc") + "check work check");
  CHECK(made.hops("malloc") == "symbol:hookcheck-guard");
  CHECK(made.state(id) == "live");
  CHECK(made.allocator.rfind(id, 0) == 0);
  CHECK(contains(made.allocator, "behind hookcheck's guard"));
  CHECK_FALSE(made.has("shadowed-allocator"));
}

TEST_CASE("guarded new and delete leave malloc to its allocator") {
  const report made = expect_silence(preload({jemalloc}), subject("with_guard_new") + "check work");
  CHECK(made.hops("_Znwm") == "symbol:hookcheck-guard");
  CHECK(made.hops("malloc") == "symbol:jemalloc");
}

TEST_CASE("a plugin that binds past the guard splits the heap only if it would without") {
  const std::string program = subject("with_guard_malloc") +
                              "open=" + fixture(GENERATE("plugin", "allocating_plugin")) +
                              GENERATE(",deep ", ",deep,now ");
  CHECK(expect_silence("", program + "check plugin_work").unchecked == words{});
  expect_silence("export HOOKCHECK_GUARD=off", program + "check plugin_work");
}

TEST_CASE("the guard does not hide a split between a plugin and the allocator beneath") {
  const std::string program =
      subject("with_guard_malloc") + "open=" + fixture("allocating_plugin") + ",deep ";
  expect_harm(preload({tcmalloc}), program + "plugin_work");
  const finding split = expect_alarms({"error split-heap"}, preload({tcmalloc}), program + "check")
                            .find("split-heap");
  CHECK(split.layers == words{"tcmalloc", "glibc"});
  expect_cures_to_work(split, preload({tcmalloc}), program + "check plugin_work");
}
