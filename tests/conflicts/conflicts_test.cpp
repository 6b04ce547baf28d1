// Set-ups from public bug reports: their harm, their finding, each cure, and a healthy twin.
#include <csignal>

#include "../mpi/stacks.hpp"
#include "printed.hpp"

using namespace support;

namespace {

const std::string steps = "open=" + fixture("conflict_steps") + ",global ";
const std::string bugs = "open=" + fixture("bugs") + " ";
const std::string backtraces = "export UCX_HANDLE_ERRORS=bt";  // conda-forge's UCX 1.22 has none
const std::string old_ucs = conda + "/ucx-1.9/lib/libucs.so.0";
const std::string new_ucs = conda + "/openmpi-5/lib/libucs.so.0";
/// Debian 12's libfabric loads PSM, and Debian 13's does not.
const std::string psm_loader =
    "/usr/lib/x86_64-linux-gnu/" + by_release("libfabric.so.1", "libpsm_infinipath.so.1");

std::string python(const std::string& first, const std::string& second) {
  return "/usr/bin/python3 -S -c 'import ctypes; ctypes.CDLL(\"" + fixture(first) +
         "\"); ctypes.CDLL(\"" + fixture(second) + "\"); ctypes.CDLL(\"" +
         fixture("late_extension") + "\").use_one_cell()'";
}

}  // namespace

TEST_CASE("an extension that brings an allocator splits the heap") {
  const std::string program = python("early_extension", "late_extension");
  expect_harm("", program);
  CHECK(contains(run("", checked + program).err, "error[split-heap]"));
  const outcome died = run("", with_crash + program);
  expect_to_lead_with("split-heap", died);
  expect_printed_cures_to_work(died, 1, "", with_crash + program);
  expect_quiet_end("", with_crash + python("late_extension", "early_extension"));
}

TEST_CASE("an extension that imports what the live allocator lacks splits the heap") {
  const std::string setup = preload({jemalloc});
  const std::string program = "/usr/bin/python3 -S -c 'import ctypes; ctypes.CDLL(\"" +
                              fixture("page_user") + "\").use_whole_page()'";
  expect_harm(setup, program);
  CHECK(contains(run(setup, checked + program).err, "libpage_user.so imports pvalloc"));
  const outcome died = run(setup, with_crash + program);
  expect_to_lead_with("split-heap", died);
  expect_printed_cures_to_work(died, 1, setup, with_crash + program);
  expect_quiet_end(preload({tcmalloc}), with_crash + program);
}

TEST_CASE("an allocator that has no name splits the heap too, as the death shows") {
  const std::string program = with_crash + subject() + "open=" + fixture("without_hidden_heap");
  expect_to_lead_with(
      "split-heap", run(preload({fixture("private_heap")}), program + ",deep free_block_of_libc"));
}

TEST_CASE("a jump that is longer than its function is named at the death", "[all]") {
  stack mpi = open_mpi_5("pml=ob1", "1");
  mpi.setup += preload({conda + "/asan-16/lib/libasan.so.8"});
  expect_to_lead_with(
      "patch-overrun",
      run(mpi.setup, "setarch -R " + with_crash + mpi.program + "mpi_init", mpi.launcher));
}

TEST_CASE("a plugin that gets past the live allocator is named at once, and at the death") {
  const std::string plugin = "open=" + fixture("exchanging_plugin");
  const std::string setup = preload({tcmalloc});
  CHECK(contains(run(setup, checked + subject() + plugin + ",deep").err, "error[split-heap]"));
  const std::string program = with_crash + subject() + "open=" + fixture("without_hidden_heap");
  expect_to_lead_with("split-heap", run(setup, program + ",deep free_block_of_libc"));
  expect_quiet_end(setup, program + " free_block_of_libc");
}

TEST_CASE("a hidden allocator is a note, until the process dies in it") {
  const std::string name = GENERATE("hidden_heap", "stripped_hidden_heap");
  const std::string setup = preload({fixture(name)});  // its static TLS is too large for dlopen
  expect_harm(setup, subject() + "free_block_of_libc");
  const outcome died = run(setup, with_crash + subject() + "free_block_of_libc");
  expect_to_lead_with("split-heap", died);
  CHECK(contains(last_words(died), "lib" + name + ".so has a hidden jemalloc"));

  const report before = expect_silence(setup, subject() + "free_own_block check");
  CHECK(before.find("split-heap").layers == words{"glibc", "jemalloc"});
  CHECK(last_words(run(setup, with_crash + subject() + "have_plain_bug"))
            .rfind("hookcheck: crash[unrelated]", 0) == 0);
  CHECK(last_words(run(setup, with_crash + subject() + "free_libc_block_twice"))
            .rfind("hookcheck: crash[heap-corruption]", 0) == 0);
  const report cured = expect_silence(preload({fixture("without_hidden_heap"), jemalloc}),
                                      subject() + "free_block_of_libc check");
  CHECK_FALSE(contains(cured.json, "has a hidden"));
}

TEST_CASE("a library that takes the program's fault handler is named before and at the death") {
  const std::string taker = GENERATE(by_tier({libucs, psm_loader}, {old_ucs, new_ucs}));
  const std::string handler =
      GENERATE("handle_by_opening", "handle_by_jumping", "handle_by_moving_on");
  const std::string loaded = subject() + steps + handler + " poll_safepoint open=" + taker;
  const std::string program = loaded + " poll_safepoint";
  CHECK(run(backtraces, program).status != 0);
  const outcome warned = run(backtraces, checked + loaded);
  CHECK(contains(unwrapped(warned.err), "has taken SIGSEGV from libconflict_steps.so"));
  expect_printed_cures_to_work(warned, 1, backtraces, with_crash + program);
  expect_to_lead_with("stolen-signal", run(backtraces, with_crash + program));
  expect_quiet_end(backtraces, with_crash + subject() + steps + "open=" + taker + " " + handler +
                                   " poll_safepoint");
}

TEST_CASE("a program's own inspection finds the handler that UCX has replaced") {
  const std::string ucs = GENERATE(by_tier({libucs}, {old_ucs, new_ucs}));
  const std::string program = subject() + steps + "handle_by_opening open=" + ucs + " check";
  const finding found =
      expect_alarms({"warning stolen-signal"}, backtraces, program).find("stolen-signal");
  CHECK(found.layers == words{"ucm"});
  expect_cures_to_work(found, backtraces, program + " poll_safepoint");
  expect_alarms({"warning stolen-signal"}, "",
                subject() + steps + "handle_by_opening remember open=" + psm_loader + " compare");
}

TEST_CASE("a handler that only prints, or that was taken down, is no loss") {
  const std::string taker = " open=" + GENERATE(libucs, psm_loader);
  const std::string before =
      GENERATE("handle_by_printing", "handle_by_opening poll_safepoint stop_handling");
  expect_quiet_end("", checked + subject() + steps + before + taker + " exit");
  CHECK_FALSE(contains(
      run("", with_crash + subject() + steps + bugs + before + taker + " write_to_null").err,
      "stolen-signal"));
}

TEST_CASE("a handler whose code tells nothing is unchecked, unless it was seen to recover") {
  const std::string loaded =
      subject() + steps + "handle_through_pointer poll_safepoint open=" + libucs;
  CHECK(contains(expect_silence("", loaded + " check").unchecked, "needs the fault handler"));
  expect_to_lead_with("stolen-signal", run("", with_crash + loaded + " poll_safepoint"));
}

TEST_CASE("a death behind such a handler says what it cannot tell") {
  const std::string loaded = subject() + steps + "handle_through_pointer open=" + libucs;
  CHECK(contains(last_words(run("", with_crash + loaded + " poll_safepoint")),
                 "  missing: whether the handler of libconflict_steps.so, which UCX has replaced"));
}

TEST_CASE("a finding that does not explain the death comes second") {
  const std::string told =
      last_words(run("", with_crash + subject() + steps + bugs +
                             "handle_by_opening open=" + libucs + " write_to_null"));
  INFO(told);
  CHECK(told.rfind("hookcheck: crash[unrelated]: the fault is in write_to_null", 0) == 0);
  CHECK(contains(told, "  also:    stolen-signal: "));
}

TEST_CASE("a JVM that loses its handlers dies of a null pointer", "[all]") {
  const auto [taker, cures] =
      GENERATE(table<std::string, std::size_t>({{libucs, 2}, {psm_loader, 2}, {old_ucs, 1}}));
  const std::string java =
      "/usr/bin/java -Xmx32m -Xshare:auto -cp " + build_root + "/tests/conflicts Native ";
  CHECK(run("", java + taker).out.rfind("caught", 0) != 0);
  const outcome died = run("", with_crash + java + taker);
  expect_to_lead_with("stolen-signal", died);
  CHECK(contains(last_words(died), "from the JVM"));
  expect_printed_cures_to_work(run("", checked + java + taker), cures, "", checked + java + taker);
}

TEST_CASE("a library that was built for the other MPI is named, and one that was rebuilt is not") {
  const auto [mpi, own, other] = GENERATE(table<stack, std::string, std::string>(
      {{debian_open_mpi("pml=ob1", "1"), "openmpi_solver", "mpich_solver"},
       {mpich("1"), "mpich_solver", "openmpi_solver"}}));
  const std::string job = " mpi_init ask_for_rank mpi_finalize";
  const std::string mixed = mpi.program + "open=" + fixture(other);
  CHECK(run(mpi.setup, mixed + job, mpi.launcher).status != 0);
  const finding found =
      expect_alarms({"error mixed-mpi"}, mpi.setup, mixed + " check").find("mixed-mpi");
  CHECK(contains(found.summary, "lib" + other + ".so was built for"));
  CHECK(contains(run(mpi.setup, checked + mixed).err, "error[mixed-mpi]"));
  expect_silence(mpi.setup, on_ranks(mpi, "open=" + fixture(own) + " check" + job), mpi.launcher);
  // With RTLD_DEEPBIND each has its own.
  expect_silence(mpi.setup, mixed + ",deep check");
}

TEST_CASE("a program that is linked with a library for the other MPI is told so from its start") {
  const stack mpi = debian_open_mpi("pml=ob1", "1");
  const std::string build =
      "echo 'int ask_for_rank(), MPI_Init(); int main() { MPI_Init(0, 0); return ask_for_rank(); }'"
      " | mpicc.openmpi -xc - -xnone " +
      fixture("mpich_solver") + " -Wl,-rpath," + build_root + "/tests/fixtures\n";
  const outcome died = run(mpi.setup + build, with_crash + "./a.out", mpi.launcher);
  CHECK(died.err.rfind("hookcheck: error[mixed-mpi]: libmpich_solver.so was built for", 0) == 0);
  expect_to_lead_with("mixed-mpi", died);
}

TEST_CASE("Fortran calls that reach the other MPI's binding are found") {
  const std::string build =
      "echo 'subroutine s(); use mpi; call mpi_barrier(mpi_comm_world, i); end' >s.f90\n"
      "mpif90.mpich -shared -fPIC s.f90 -o libs.so\n";
  CHECK(contains(
      expect_alarms({"error mixed-mpi"}, build, subject("openmpi") + "open=./libs.so check")
          .find("mixed-mpi")
          .summary,
      "libs.so was built for MPICH"));
  expect_silence(build, subject("mpich") + "open=./libs.so check");
}

TEST_CASE("a layer that translates between two MPIs is no alarm") {
  stack mpi = debian_open_mpi("pml=ob1", "1");
  mpi.setup += preload({fixture("mpi_translator")});
  expect_silence(mpi.setup,
                 on_ranks(mpi, "open=" + fixture("mpich_solver") +
                                   " mpi_init ask_for_rank check mpi_finalize"),
                 mpi.launcher);
}

TEST_CASE("a hook that allocates under the allocator's lock is named at the SIGTERM") {
  const std::string setup = preload({fixture("allocating_wrapper"), jemalloc});
  const std::string program = subject() + GENERATE("record_large_blocks", "record_on_thread");
  // It ends the job once that has slept for a while.
  const auto until_it_hangs = [&](const std::string& job) {
    return run("", "bash -c " + shell_quote("(" + setup + "exec " + job + R"() &
      for ((still = 0; still < 10; ++still)); do
        sleep 0.02; [[ $(cat /proc/$!/task/*/stat) == *") "[RD]" "* ]] && still=0
      done; kill $!; wait $!)"));
  };
  CHECK(until_it_hangs(program).status == 128 + SIGTERM);
  const outcome ended = until_it_hangs(with_crash + program);
  CHECK(ended.status == 128 + SIGTERM);
  for (const char* part : {"crash[hook-layer]", "cause:   hook-deadlock",
                           "of liballocating_wrapper.so", "while jemalloc"})
    CHECK(contains(last_words(ended), part));
  const auto without_steps =
      with_crash + subject() + "open=" + fixture("allocating_wrapper") + " record_large_blocks";
  expect_printed_cures_to_work(ended, 2, setup, without_steps);
}

TEST_CASE("a thread that was inside munmap while it was patched blames the patcher") {
  // An Open MPI that is linked with UCX would find munmap patched from the start.
  stack mpi = debian_open_mpi(
      by_release(with_pml_ucx, "pml=ob1 btl=self,ofi btl_ofi_provider_include=shm"), "1");
  mpi.setup += by_release("", "export UCX_MEM_MMAP_HOOK_MODE=none\n");
  const std::string program =
      mpi.program + steps + "hold_thread_in_munmap mpi_init let_thread_go mpi_finalize";
  expect_harm(mpi.setup, program, mpi.launcher);
  const std::string told = last_words(run(mpi.setup, with_crash + program, mpi.launcher));
  INFO(told);
  for (const char* part : {"crash[hook-layer]", "cause:   patch-race", "inside munmap"})
    CHECK(contains(told, part));
  CHECK(contains(told, "  layer:   opal-patcher"));
  std::smatch cure;
  REQUIRE(std::regex_search(told, cure, std::regex{"next: +(export .*)"}));
  const outcome cured = run(mpi.setup + cure[1].str(), with_crash + program, mpi.launcher);
  INFO(cured);
  CHECK(cured.status == 0);
  CHECK_FALSE(contains(cured.err, "hookcheck"));
}

TEST_CASE("SIGBUS in a shared mapping names the file, and the room in /dev/shm") {
  const std::string program =
      subject() + steps + (GENERATE(false, true) ? "open=" + libucs + " " : "");
  expect_harm("", program + "fill_short_ring");
  const std::string told = last_words(run("", with_crash + program + "fill_short_ring"));
  INFO(told);
  CHECK(contains(told, "cause:   mapped-file"));
  CHECK(contains(told, "/dev/shm/hookcheck-ring-"));
  CHECK(contains(told, "is shorter than its mapping"));
  CHECK(contains(told, " of a file of 4096"));
  CHECK(std::regex_search(told, std::regex{"/dev/shm has [0-9]+ .iB free"}));
  expect_quiet_end("", with_crash + program + "fill_whole_ring");
}

TEST_CASE("a /dev/shm that is full is told from a file that is short", "[all]") {
  const auto with_room = [](const std::string& size) {
    return run("mount -t tmpfs -o size=" + size + " none /dev/shm",
               with_crash + subject() + steps + "fill_whole_ring",
               "unshare --map-root-user --mount");
  };
  const std::string told = last_words(with_room("64k"));
  INFO(told);
  CHECK(contains(told, "there is no room left for the mapped file /dev/shm/hookcheck-ring-"));
  CHECK(contains(told, "df -h /dev/shm"));
  CHECK(with_room("2m").status == 0);
}

TEST_CASE("dlopen searches under run as it does alone") {
  const std::string tags = GENERATE("--enable-new-dtags", "--disable-new-dtags");
  const std::string build = "mkdir own && cp " + fixture("plugin") + "" + R"( own
      echo 'void* dlopen(); int bare() { return !dlopen("libplugin.so", 1); }
        int by_origin() { return !dlopen("$ORIGIN/libplugin.so", 1); }
        int with_need() { return !dlopen("./libneedy.so", 1); }' >opener.c
      gcc -shared -fPIC opener.c -o own/libopener.so -Wl,-rpath,$PWD/own,)" +
                            tags + R"(
      gcc -shared -xc /dev/null -o own/libneeded.so
      gcc -shared -xc /dev/null -o libneedy.so -Wl,--no-as-needed -Lown -lneeded)";
  const auto statuses = [&](const std::string& runner) {
    return run(build,
               "bash -c " + shell_quote("for step in bare by_origin with_need; do " + runner +
                                        subject() + "open=own/libopener.so $step; echo $?; done"))
        .out;
  };
  const std::string alone = statuses("");
  CHECK(alone.rfind("0\n0\n", 0) == 0);
  CHECK(statuses(checked) == alone);
}
