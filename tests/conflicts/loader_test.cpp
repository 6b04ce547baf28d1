// What goes wrong in the loader and in a forked child, and the preloads that must not stop `run`.
#include "../mpi/stacks.hpp"
#include "workshop.hpp"

using namespace support;

TEST_CASE("a library that finds the static TLS used up is told who has it") {
  const workshop built{
      "for name in first second; do\n"
      "  echo \"__thread char $name[1000]; char* of_$name() { return $name; }\" |\n"
      "    gcc $SHARED -ftls-model=initial-exec -xc - -o $name.so\n"
      "done\n"
      "echo '__thread char all[5000]; char* of_all() { return all; }' |\n"
      "  gcc $SHARED -ftls-model=initial-exec -xc - -o large.so"};
  const auto [program, proof] = GENERATE(table<std::string, std::string>(
      {{"./host ./first.so ./second.so", "first.so, which was opened earlier, has taken 1000"},
       {"./host ./large.so", "too small for this one alone"}}));
  const outcome alone = run(built.enter, program);
  CHECK(contains(alone.out, "cannot allocate memory in static TLS block"));
  const outcome told = expect_told("error[static-tls]", built.enter, checked + program);
  CHECK(told.out == alone.out);
  CHECK(contains(unwrapped(told.err), proof));
  expect_printed_cures_to_work(told, 2, built.enter, checked + program);
  expect_quiet_end(built.enter, checked + "./host ./second.so");

  outcome judged =
      run("echo " + shell_quote("ImportError: " + alone.out) + " >log", command + "triage log");
  CHECK(contains(judged.out, "cause:   static-tls"));
  judged.err = judged.out;
  expect_printed_cures_to_work(judged, 2, built.enter, program);
}

TEST_CASE("Debian's jemalloc is too large for the static TLS that dlopen can give") {
  const workshop built{""};
  const std::string program = "./host " + jemalloc;
  expect_harm(built.enter, program);
  const words cures =
      printed_cures(expect_told("error[static-tls]", built.enter, checked + program));
  REQUIRE(cures.size() == 2);
  for (const std::string& cure : cures) CHECK(run(built.enter + cure, program).status == 0);
}

TEST_CASE("a tracer whose dlopen loses the caller's RUNPATH is named when a library is not found") {
  const workshop built{
      "mkdir private; gcc $SHARED -xc /dev/null -o private/libblas_of_app.so\n"
      "gcc $IN/host.c -o app -Wl,--enable-new-dtags,-rpath,'$ORIGIN/private'"};
  const std::string setup = built.enter + "export DUMP_HEAPTRACK_OUTPUT=/dev/null\n";
  const std::string traced = "env LD_PRELOAD=/usr/lib/heaptrack/libheaptrack_preload.so ";
  const std::string program = "./app libblas_of_app.so";
  expect_harm(setup, traced + program);
  const outcome told = expect_told("error[lost-runpath]", setup, traced + checked + program);
  CHECK(contains(told.err, "libheaptrack_preload.so"));
  const words cures = printed_cures(told);
  REQUIRE(cures.size() == 1);
  const outcome cured = run(setup + cures[0], traced + checked + program);
  CHECK(cured.status == 0);
  CHECK_FALSE(contains(cured.err, "hookcheck"));
  expect_quiet_end(setup, checked + program);
  CHECK_FALSE(contains(run(setup, traced + checked + "./app libnowhere.so").err, "hookcheck"));
  // A program's RUNPATH does not count for what its plugins need.
  run(built.enter,
      "gcc -shared -xc /dev/null -Wl,--no-as-needed -Lprivate -lblas_of_app -o needy.so");
  const outcome needy = run(setup, traced + checked + "./app ./needy.so");
  CHECK(contains(needy.out + needy.err, "libblas_of_app.so: cannot open"));
  CHECK_FALSE(contains(needy.err, "hookcheck"));
}

TEST_CASE("jemalloc beside an auditor is named, though no program can start with both",
          "[debian12]") {
  const workshop built{
      "echo 'unsigned la_version(unsigned given) { return given; }' |\n"
      "  gcc $SHARED -xc - -o audit.so -Wl,--no-as-needed -lc"};
  const std::string audited = built.enter + "export LD_AUDIT=$PWD/audit.so\n";
  const std::string setup = audited + preload({jemalloc});
  CHECK(run(setup, "./host").status != 0);
  const outcome told = expect_told("error[known-defect]", setup, checked + "./host");
  CHECK(contains(told.err, "LD_AUDIT"));
  expect_printed_cures_to_work(told, 2, setup, checked + "./host");
  const outcome inspected = run(setup, command + "inspect");
  CHECK(inspected.status == 1);
  CHECK(contains(inspected.out, "LD_AUDIT"));
  expect_quiet_end(audited + preload({tcmalloc}), checked + "./host");
}

TEST_CASE("a preload that only an MPI program can load does not stop the command") {
  const stack mpi = debian_open_mpi("pml=ob1", "1");
  const workshop built{
      "echo 'extern char ompi_mpi_comm_world; void* world = &ompi_mpi_comm_world;' |\n"
      "  gcc $SHARED -xc - -o tool.so"};
  const std::string setup = mpi.setup + preload({built.folder.path + "/tool.so"});
  CHECK(contains(run(setup, built.folder.path + "/host").err, "undefined symbol"));
  expect_quiet_end(setup, checked + mpi.program + "mpi_init mpi_finalize", mpi.launcher);
  expect_quiet_end(setup, command + "explain static-tls");
  const outcome inspected = run(setup, command + "inspect");
  CHECK(inspected.status == 2);
  CHECK(contains(inspected.err, "does not survive this LD_PRELOAD"));
}

TEST_CASE("a child that touches a page under MADV_DONTFORK is told so, and is not blamed") {
  const workshop built{"gcc -w $IN/forker.c -o forker"};
  const std::string setup = built.enter + "export RDMAV_FORK_SAFE=1";
  for (const std::string program : {"./forker in-heap", "./forker mapped"}) {
    expect_harm(setup, program);
    const outcome died = expect_told("cause:   dontfork-page", setup, with_crash + program);
    CHECK(contains(died.err, "crash[unrelated]"));
    expect_printed_cures_to_work(died, 1, setup, with_crash + program);
  }
  expect_quiet_end(setup, with_crash + "./forker forks-first");
  expect_told("cause:   program-fault", setup, with_crash + "./forker wild");
}

TEST_CASE("an allocator's hook that starts as the program's stub for malloc is no dead hook",
          "[all]") {
  const workshop built{
      "echo '#include <stdlib.h>\nint main() { void* (*volatile get)(size_t) = malloc;\n"
      "void (*volatile put)(void*) = free; put(get(9)); }' | gcc -fno-pie -no-pie -xc - -o app"};
  const outcome done = run(built.enter + preload({conda + "/jemalloc-5.3.0/lib/libjemalloc.so.2"}),
                           checked + "./app");
  INFO(done);
  CHECK(done.status == 0);
  CHECK_FALSE(contains(done.err, "dead-hook"));
}

TEST_CASE("a hook behind the guard is dead unless glibc's debug library is there to call it") {
  const workshop built{
      "echo '#include <stdlib.h>\n"
      "extern void* (*__malloc_hook)(size_t, const void*); static int calls;\n"
      "static void* count(size_t size, const void* caller) {\n"
      "  __malloc_hook = 0; void* block = malloc(size); __malloc_hook = count; ++calls; return "
      "block; }\n"
      "__asm__(\".symver __malloc_hook,__malloc_hook@GLIBC_2.2.5\");\n"
      "int set() { __malloc_hook = count; return 0; }\n"
      "int use() { for (int size = 8; size < 9000; size *= 2) malloc(size); return calls == 0; }' "
      "|\n"
      "  gcc -w -fno-builtin $SHARED -xc - -o hooks.so"};
  const std::string program = command + "run --guard -- ./host ./hooks.so 'set()' 'use()'";
  expect_quiet_end(built.enter + preload({"libc_malloc_debug.so.0"}), program);
  CHECK(expect_told("warning[dead-hook]", built.enter, program).status == 3);
}
