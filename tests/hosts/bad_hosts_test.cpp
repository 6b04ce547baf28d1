// Hosts that lack something, or are busy.
#include <filesystem>
#include <support/expect.hpp>

using namespace support;

namespace {

const std::string without_proc = "unshare --map-root-user --mount";
const std::string hide_proc = "mount -t tmpfs none /proc\n";

std::string library_is(const std::string& path) {
  return "export LIBRARY=" + shell_quote(path) + "\n";
}

}  // namespace

TEST_CASE("without /proc a healthy process is silent, and says what was missed") {
  const report made = expect_silence(hide_proc, subject() + "check work", without_proc);
  CHECK(contains(made.unchecked, "/proc"));
  CHECK(made.hops("malloc") == "symbol:glibc");
  expect_silence(hide_proc + preload({fixture("forwarding_tracer")}), subject() + "check work",
                 without_proc);
}

TEST_CASE("without /proc faults are still found") {
  expect_alarms({"error split-heap"}, hide_proc + preload({tbbmalloc, jemalloc}),
                subject() + "check", without_proc);
  expect_alarms({"error split-heap"}, hide_proc + preload({fixture("incomplete_heap")}),
                subject() + "check", without_proc);
}

TEST_CASE("a library that is deleted or replaced on disk raises no alarm") {
  const scratch folder;
  const std::string copy = folder.path + "/libc.so.6";
  std::filesystem::copy_file("/lib/x86_64-linux-gnu/libc.so.6", copy);
  const std::string setup = "export LD_LIBRARY_PATH=" + folder.path + "\n" + library_is(copy);
  const std::string program =
      subject() + "open=" + fixture("loader_threads") + " open=" + fixture("patcher");
  const std::string change = GENERATE(" delete_library", " replace_library");

  SECTION("its untouched pages need no file") {
    CHECK(expect_silence(setup, program + change + " check").unchecked == words{});
  }
  SECTION("a known jump needs no file, and the rest of its page is unchecked") {
    const report made = expect_silence(setup, program + " patch" + change + " check");
    CHECK(made.hops("munmap") == "symbol:glibc patch:unknown");
    CHECK(contains(made.unchecked, "deleted or replaced"));
  }
}

TEST_CASE("a patch in an unknown form is unchecked, not fine") {
  const report made = expect_silence(
      "", subject() + "open=" + fixture("patcher") + " patch_in_unknown_form expect_to_hear check");
  CHECK(contains(made.unchecked, "where calls to munmap go"));
}

TEST_CASE("a patch is followed through a trampoline") {
  const report made = expect_silence("", subject() + "open=" + fixture("patcher") +
                                             " patch_through_trampoline expect_to_hear check");
  CHECK(made.hops("munmap") == "symbol:glibc patch:unknown patch:unknown");
  CHECK(made.state("unknown") == "live");
}

TEST_CASE("odd bytes in a path stay text, and the cure still pastes") {
  const scratch folder;
  const std::string odd = folder.path + "/a\"b\\'\n\033[31m\xff\xc3\xa9$x.so";
  std::filesystem::copy_file(tbbmalloc, odd);
  const std::string setup = preload({odd, jemalloc});
  const report made = expect_alarms({"error split-heap"}, setup, subject() + "check");
  CHECK(contains(made.allocator, "a\"b\\'\n\033[31m\\xff\xc3\xa9$x.so"));
  expect_cures_to_work(made.find("split-heap"), setup, subject() + "check work");
  CHECK(expect_silence(shell_cures(made.find("split-heap"))[0], subject() + "check")
            .state("tbbmalloc") == "live");

  const std::string text = run(setup, build_root + "/examples/self_check --hookcheck").err;
  CHECK(contains(text, "\\x0a\\x1b[31m\\xff\xc3\xa9"));
  CHECK_FALSE(contains(text, "\033"));
}

TEST_CASE("inspection is silent beside threads that allocate, open and close") {
  const std::string program =
      subject() + "start_busy_threads open=" + fixture("loader_threads") + " start_opening ";
  expect_silence(library_is(fixture("plugin")),
                 program + "inspect_often inspect_on_three_threads check");
}

TEST_CASE("inspection does not wait for a thread that is stuck in dlopen") {
  const report made =
      expect_silence(library_is(fixture("stuck_constructor")),
                     subject() + "open=" + fixture("loader_threads") + " get_stuck_opening check");
  CHECK(contains(made.unchecked, "libraries opened with dlopen"));
  CHECK(made.hops("malloc") == "symbol:glibc");
}

TEST_CASE("inspection does not wait for a thread that is stuck in dl_iterate_phdr") {
  const std::string variant = GENERATE(by_tier({"pie"}, {"glibc_2_12", "glibc_2_17"}));
  const std::string threads = fixture(variant == "pie" ? "loader_threads" : "old_loader_threads");
  const report made =
      expect_silence("", subject(variant) + "open=" + threads + " get_stuck_listing check");
  CHECK(contains(made.unchecked, "dl_iterate_phdr"));
}

TEST_CASE("another link namespace is unchecked") {
  const report made = expect_silence(
      library_is(fixture("plugin")),
      subject() + "open=" + fixture("loader_threads") + " open_in_new_namespace check");
  CHECK(contains(made.unchecked, "other link namespaces"));
}

TEST_CASE("short of memory, a report is whole or wholly unchecked") {
  const outcome done = run("", subject() + "check_short_of_memory");
  INFO(done);
  CHECK(done.status == 0);
  const std::vector<report> reports = done.reports();
  REQUIRE(reports.size() > 2);
  for (const report& made : reports) {
    CHECK(made.findings.empty());
    CHECK(
        (made.routes.size() == reports[0].routes.size() || contains(made.unchecked, "no memory")));
  }
  CHECK(contains(reports[1].unchecked, "no memory"));
  CHECK(reports.back().unchecked == words{});
}

TEST_CASE("a thousand inspections use no more memory than one, and change no code") {
  const outcome done = run("", subject() + "inspect_a_thousand_times");
  INFO(done);
  REQUIRE(done.status == 0);
  CHECK(std::stol(done.out.substr(done.out.rfind(' '))) <= 32);
}

TEST_CASE("inspection does not deadlock with a profiler that asks the loader under its own lock") {
  // UCX 1.18 opens its module for FUSE lazily, and binding a plugin's slot needs the loader's lock.
  expect_silence(preload({fixture("locking_tracer")}) + "export UCX_MODULES=^fuse",
                 subject() + "open=" + libucs + ",now start_busy_threads inspect_often check");
}
