// Split heaps whose allocators have no descriptor.
#include "workshop.hpp"

using namespace support;

namespace {

const std::string operators = "g++ -std=c++17 -w $IN/operators.cpp ";
const std::string guarded = command + "run --guard --crash -- ";
const std::string split = "error[split-heap]";

}  // namespace

TEST_CASE("Boehm's new and delete in an extension split the heap, which the guard does not hide") {
  const workshop built{operators + "-O2 -c -fPIC -DUSER\n" +
                       "g++ -shared operators.o -o first.so; cp first.so relinked.so\n"
                       "g++ -shared operators.o -o collected.so -lgccpp -lgc"};
  const std::string program = "./host ./first.so 'work()' ./collected.so 'work()'";
  expect_harm(built.enter, program);
  const outcome told = expect_told("glibc", built.enter, checked + program);
  CHECK(contains(told.err, split));
  CHECK(contains(told.err, "libgccpp"));
  expect_printed_cures_to_work(told, 1, built.enter, checked + program);
  expect_to_lead_with("split-heap", run(built.enter, with_crash + program));
  CHECK(expect_told(split, built.enter, guarded + program).status == 0);
  for (const std::string& runner : {checked, guarded}) {
    expect_quiet_end(built.enter, runner + "./host ./first.so ./relinked.so 'work()'");
    expect_quiet_end(built.enter, runner + "./host ./collected.so 'work()'");
  }

  // With no inspection before it, the routes still tell that the fault is an allocator's.
  const std::string handler_alone = preload({build_root + "/lib/hookcheck/libhookcheck-crash.so"});
  const std::string unforeseen = last_words(run(built.enter + handler_alone, program));
  CHECK(contains(unforeseen, "cause:   allocator-fault"));
}

TEST_CASE("an extension's operators that share the heap, or are not ready for a call, are silent") {
  const workshop built{operators + "$SHARED -DUSER -o first.so\n" + operators +
                       "$SHARED -DUSER -DOVER_MALLOC -DSIZED -o forwarding.so\n" + operators +
                       "$SHARED -DUSER -DNOT_READY -o module.so"};
  for (const std::string& runner : {checked, guarded}) {
    expect_quiet_end(built.enter, runner + "./host ./first.so ./forwarding.so 'work()'");
    expect_quiet_end(built.enter, runner + "./host ./first.so ./module.so 'get_ready()' 'work()'");
  }
}

TEST_CASE("a counting wrapper that lacks aligned_alloc splits the heap, unless it checks blocks") {
  const workshop built{operators +
                       "-DALIGNED_USER -o app\n"
                       "gcc -fno-builtin $SHARED $IN/counter.c -o libcounter.so\n"
                       "gcc -fno-builtin $SHARED -DCHECKS $IN/counter.c -o libchecking.so"};
  const std::string setup = built.enter + preload({built.folder.path + "/libcounter.so"});
  expect_harm(setup, "./app");
  const outcome told = expect_told(split, setup, checked + "./app");
  CHECK(contains(told.err, "libcounter.so"));
  expect_printed_cures_to_work(told, 1, setup, checked + "./app");
  expect_to_lead_with("split-heap", run(setup, with_crash + "./app"));
  CHECK(expect_told(split, setup, guarded + "./app").status == 0);
  for (const std::string& runner : {checked, guarded})
    expect_quiet_end(preload({built.folder.path + "/libchecking.so"}) + built.enter,
                     runner + "./app");
}

TEST_CASE("a program that replaces only some operators hands AddressSanitizer its blocks") {
  const std::string build = operators + "-fsanitize=address -DUSER -DMAIN ";
  const workshop built{build + "-DOVER_MALLOC -o partial\n" + build +
                       "-DOVER_MALLOC -DSIZED -o whole\n" + build + "-o without"};
  const std::string setup = built.enter + "export ASAN_OPTIONS=detect_leaks=0";
  const std::string fixed = "setarch -R ";
  CHECK(contains(run(setup, fixed + "./partial").err, "alloc-dealloc-mismatch"));
  const outcome told = expect_told(split, setup, fixed + checked + "./partial");
  CHECK(contains(unwrapped(told.err), "define operator delete(sized) too"));
  for (const char* cured : {"./whole", "./without"})
    expect_quiet_end(setup, fixed + checked + cured);
  expect_quiet_end(setup + ":alloc_dealloc_mismatch=0", fixed + checked + "./partial");
}

TEST_CASE("the trial of a plugin's own pool changes nothing, and a sandbox gets none") {
  const std::string pool = "gcc $SHARED -fno-exceptions $IN/own_pool.cpp ";
  const workshop built{
      operators + "$SHARED -DUSER -o first.so\ngcc $SHARED $IN/forbid_clone.c -o sandbox.so\n" +
      pool + "-DIS_SHARED -o shared.so\n" + pool + "-o private.so"};
  for (const char* plugins :
       {"./shared.so", "./private.so", "./sandbox.so 'forbid_clone()' ./private.so"}) {
    const outcome done = run(built.enter, checked + "./host ./first.so " + plugins + " 'work()'");
    INFO(done);
    CHECK((done.status == 0 && contains(done.out, "16 bytes") && done.err.empty()));
  }
}
