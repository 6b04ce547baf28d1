// Healthy processes under debuggers, sanitizers and unusual links.
#include <support/expect.hpp>

using namespace support;

TEST_CASE("plain glibc is silent, and wholly checked") {
  const report made =
      expect_silence("", subject(GENERATE("pie", "no_pie", "bind_now")) + "check work check");
  CHECK(made.findings.empty());
  CHECK(made.unchecked == words{});
  for (const char* entry : {"malloc", "free", "__libc_memalign", "munmap", "sbrk"}) {
    CHECK(made.hops(entry) == "symbol:glibc");
  }
}

TEST_CASE("glibc's checking malloc is silent") {
  expect_silence("export MALLOC_CHECK_=3", subject() + "check work");
  const report made =
      expect_silence("export MALLOC_CHECK_=3\n" + preload({"libc_malloc_debug.so.0"}),
                     subject(GENERATE("pie", "no_pie")) + "check work");
  CHECK(made.hops("malloc") == "symbol:glibc-debug");
  CHECK(made.unchecked == words{});
}

TEST_CASE("Valgrind finds no fault in an inspection, and is named") {
  const std::string setup = GENERATE(std::string{}, preload({jemalloc, mimalloc}));
  const report made = expect_silence(
      setup, "valgrind -q --error-exitcode=9 " + subject() + "check remember compare");
  CHECK(made.state("valgrind") == "live");
  CHECK(contains(made.allocator, "Valgrind"));
  CHECK(contains(made.unchecked, "heaps and alignment"));
}

TEST_CASE("sanitizers find no fault in an inspection, and are named") {
  const auto [variant, id] = GENERATE(table<std::string, std::string>(
      {{"asan", "asan"}, {"clang_asan", "asan"}, {"tsan", "tsan"}}));
  // Their runtimes are older than the address randomisation of some kernels.
  const outcome done = run("", "setarch -R " + subject(variant) +
                                   "start_busy_threads check inspect_on_three_threads work");
  INFO(done);
  CHECK(done.status == 0);
  CHECK(done.err.empty());
  CHECK(done.only_report().alarms() == words{});
  CHECK(done.only_report().hops("malloc") == "symbol:" + id);
}

TEST_CASE("a debugger's breakpoints are no patches") {
  const report made = expect_silence(
      "",
      "gdb -batch -nx -return-child-result -ex 'break main' -ex run -ex 'break *munmap' -ex 'break "
      "*valloc' "
      "-ex 'break mremap' -ex 'ignore 2 9999' -ex 'ignore 3 9999' -ex continue --args " +
          subject() + "check");
  CHECK(made.hops("munmap") == "symbol:glibc");
  CHECK(made.unchecked == words{});
}

TEST_CASE("a static executable says what it could not check") {
  const report made = expect_silence("", subject("static") + "check work");
  CHECK(contains(made.unchecked, "static executable"));
}

TEST_CASE("jumps are followed on other CPUs", "[all]") {
  const auto [cpu, emulator] = GENERATE(
      table<std::string, std::string>({{"aarch64", "aarch64"}, {"powerpc64le", "ppc64le"}}));
  const std::string program = "qemu-" + emulator + " -L /usr/" + cpu + "-linux-gnu " + subject(cpu);
  const report clean = expect_silence("", program + "check work");
  CHECK(clean.hops("munmap") == "symbol:glibc");
  CHECK(clean.hops("malloc", "libstdc++.so.6") == "symbol:glibc");
  for (const char* patch : {" patch", " patch_as_ucm"}) {
    const report patched = expect_silence(
        "", program + "open=" + fixture(cpu + "_patcher") + patch + " expect_to_hear check");
    CHECK(patched.hops("munmap") == "symbol:glibc patch:unknown");
    CHECK(patched.unchecked == words{});
  }
}

TEST_CASE("an ordinary program is healthy on other CPUs, however it is bound", "[all]") {
  const auto [cpu, emulator] = GENERATE(table<std::string, std::string>(
      {{"aarch64", "aarch64"}, {"powerpc64le", "ppc64le"}, {"riscv64", "riscv64"}}));
  const std::string variant = GENERATE("", "_now");
  const std::string binding = GENERATE("", "-E LD_BIND_NOW=1 ");
  const report made = expect_silence("", "qemu-" + emulator + " -L /usr/" + cpu + "-linux-gnu " +
                                             binding + subject(cpu + variant) +
                                             "print work join_threads start_busy_threads check");
  for (const char* caller : {"libc.so.6", "libstdc++.so.6"}) {
    CHECK(made.hops("malloc", caller) == "symbol:glibc");
    CHECK(made.hops("free", caller) == "symbol:glibc");
  }
}

TEST_CASE("on an unknown CPU, patches are unchecked and slots are still read", "[all]") {
  const report made = expect_silence(
      "", "qemu-riscv64 -L /usr/riscv64-linux-gnu " + subject("riscv64") + "check work");
  CHECK(contains(made.unchecked, "patched code"));
  CHECK(made.hops("malloc", "libstdc++.so.6") == "symbol:glibc");
}

TEST_CASE("MemorySanitizer finds no fault, and leaves the routes unchecked") {
  CHECK(contains(expect_silence("", "setarch -R " + subject("clang_msan") + "check").unchecked,
                 "MemorySanitizer"));
}
