// Debian's allocators, with a workload as the oracle.
#include <support/expect.hpp>

using namespace support;

namespace {

const words allocators = {jemalloc, mimalloc, tcmalloc, tbbmalloc};

/// There is an error exactly if the workload breaks, and pasting the cures mends both.
void expect_agreement(std::string setup, const std::string& program, const std::string& steps) {
  for (int cures = 0;; ++cures) {
    const outcome checked = run(setup, program + "check");
    const outcome worked = run(setup, program + steps);
    const report made = checked.only_report();
    INFO(made << worked);
    REQUIRE(checked.status == 0);
    REQUIRE(made.ok == (worked.status == 0));
    REQUIRE(made.unchecked == words{});
    if (made.ok) {
      REQUIRE(made.alarms() == words{});
      return;
    }
    REQUIRE(cures < 2);  // one cure may leave mimalloc, which has a fault of its own
    REQUIRE(!shell_cures(made.findings[0]).empty());
    setup += shell_cures(made.findings[0])[0];
  }
}

}  // namespace

TEST_CASE("each allocator alone and each ordered pair has an error exactly where work breaks") {
  const std::string variant = GENERATE("pie", "no_pie", "bind_now");
  for (const std::string& first : allocators) {
    for (const std::string& second : allocators) {
      expect_agreement(preload(first == second ? words{first} : words{first, second}),
                       subject(variant), "work");
    }
  }
}

TEST_CASE("a plugin has an error exactly where its work breaks") {
  const std::string variant = GENERATE("pie", "no_pie");
  const std::string plugin = GENERATE("plugin", "allocating_plugin");
  const std::string flags = GENERATE(",deep", ",deep,now", "", ",now");
  const std::string program = subject(variant) + "open=" + fixture(plugin) + flags + " ";
  expect_agreement("", program, "plugin_work work");
  for (const std::string& allocator : allocators)
    expect_agreement(preload({allocator}), program, "plugin_work work");
}

TEST_CASE("a split by RTLD_DEEPBIND names both heaps, the entry point, the importer and the flag") {
  const report made = expect_alarms({"error split-heap"}, preload({jemalloc}),
                                    subject() + "open=" + fixture("plugin") + ",deep check");
  const finding& split = made.find("split-heap");
  CHECK(split.layers == words{"jemalloc", "glibc"});
  CHECK(split.entry_points == words{"free"});
  CHECK(contains(split.evidence, "libplugin.so imports free"));
  CHECK(split.cures[0] == "open libplugin.so without RTLD_DEEPBIND");
  CHECK(made.hops("free", "libplugin.so") == "symbol:glibc");
  CHECK(made.hops("free") == "symbol:jemalloc");
}

TEST_CASE("Debian's mimalloc is caught misaligning") {
  const report made =
      expect_alarms({"error misaligned-allocation"}, preload({mimalloc}), subject() + "check");
  const finding& wrong = made.find("misaligned-allocation");
  CHECK(wrong.layers == words{"mimalloc"});
  for (const char* entry :
       {"posix_memalign", "aligned_alloc", "memalign", "_ZnwmSt11align_val_t"}) {
    CHECK(contains(wrong.entry_points, entry));
  }
}

TEST_CASE("the text of a finding is printed although new and delete are split") {
  const outcome done =
      run(preload({tbbmalloc, jemalloc}), build_root + "/examples/self_check --hookcheck");
  CHECK(done.status == 1);
  CHECK(contains(done.err, "hookcheck: error[split-heap]"));
  CHECK(contains(done.err, "operator delete(sized)"));
}

TEST_CASE("a stray entry point that nothing imports is a note") {
  const outcome done = run(
      preload({jemalloc, mimalloc}),
      build_root + "/examples/self_check --hookcheck --hookcheck-format=json --hookcheck-output=-");
  const finding split = done.only_report().find("split-heap");
  CHECK(done.status == 0);
  CHECK(split.severity == "note");
  CHECK(split.entry_points == words{"reallocarray", "pvalloc"});
}

TEST_CASE("each allocator is named with its version") {
  const auto [library, id, version] = GENERATE(table<std::string, std::string, std::string>(
      {{jemalloc, "jemalloc", "5.3.0"},
       {mimalloc, "mimalloc", "2.0.9"},
       {tcmalloc, "tcmalloc", by_release("2.10", "2.16")},
       {tbbmalloc, "tbbmalloc", by_release("2021.8", "2022.1.0")}}));
  const report made = run(preload({library}), subject() + "check").only_report();
  CHECK(made.state(id) == "live");
  CHECK(made.version(id) == version);
  CHECK(made.hops("malloc") == "symbol:" + id);
  CHECK(made.allocator == id + " " + version + " (" + library + ")");
  CHECK_FALSE(made.has("shadowed-allocator"));
}

TEST_CASE("an allocator that is opened late is dormant, until it is preloaded as the note says") {
  const std::string program =
      subject() + "open=" + tcmalloc + GENERATE("", ",global") + " check work";
  const report made = expect_silence("", program);
  CHECK(made.state("tcmalloc") == "dormant");
  const report cured = expect_silence(shell_cures(made.find("shadowed-allocator")).at(0), program);
  CHECK(cured.state("tcmalloc") == "live");
  CHECK_FALSE(cured.has("shadowed-allocator"));
}

TEST_CASE("an allocator behind another is shadowed") {
  const report made = expect_silence(preload({tcmalloc, jemalloc}), subject() + "check");
  CHECK(made.find("shadowed-allocator").layers == words{"jemalloc"});
}

TEST_CASE("an allocator linked into the program is found there") {
  const report made = expect_silence("", subject("with_jemalloc") + "check work");
  CHECK(made.hops("malloc") == "symbol:jemalloc");
  expect_agreement("", subject("with_jemalloc") + "open=" + fixture("plugin") + " ", "plugin_work");
  const std::string deep = subject("with_jemalloc") + "open=" + fixture("plugin") + ",deep ";
  expect_harm("", deep + "plugin_work");
  expect_alarms({"error split-heap"}, "", deep + "check");
}

TEST_CASE("Scudo is named, alone or beside another allocator, and so is a crash in it") {
  const std::string scudo =
      run("", "clang++ -print-file-name=libclang_rt.scudo_standalone-x86_64.so | tr -d '\\n'").out;
  const report made = expect_silence(preload({scudo}), subject() + "check work");
  CHECK(made.state("scudo") == "live");
  CHECK(made.hops("malloc") == "symbol:scudo");
  for (const std::string& other : allocators) {
    expect_agreement(preload({scudo, other}), subject(), "work");
    expect_agreement(preload({other, scudo}), subject(), "work");
  }

  const outcome crashed =
      run(preload({scudo}), command + "run --crash -- " + subject() + "open=" + fixture("bugs") +
                                " free_wild_pointer 2>&1 | " + command + "triage");
  INFO(crashed);
  CHECK(contains(crashed.out, "crash[heap-corruption]"));
  CHECK(contains(crashed.out, "layer:   scudo"));
}

TEST_CASE("free_sized splits the heap when only a later allocator has it", "[all]") {
  const std::string recent = conda + "/allocators/lib/libtcmalloc_minimal.so.4";
  const std::string program = subject() + "open=" + fixture("sized_free_user") + " ";
  expect_silence(preload({recent}), program + "check plugin_work");
  const std::string setup = preload({jemalloc, recent});
  expect_harm(setup, program + "plugin_work");
  const finding split =
      expect_alarms({"error split-heap"}, setup, program + "check").find("split-heap");
  CHECK(contains(split.entry_points, "free_sized"));
}
