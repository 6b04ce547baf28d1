// Each cause of a crash on an incident that is built by hand, beside the nearest one that lacks it.
#include <hookcheck/detail/incident/render_crash.hpp>
#include <hookcheck/detail/incident/violation.hpp>
#include <set>

#include "../../tools/triage/judge.hpp"
#include "rules/process.hpp"

using namespace rule_tests;

namespace {

/// A SIGSEGV of `./app input`, in a dying process that has only the crash handler.
struct [[gnu::visibility("hidden")]] death {
  death() {
    crash.signal = crash.live.first_signal = SIGSEGV;
    crash.marks_handlers = crash.knows_stack = crash.job.has_crash_handler = true;
    crash.job.program = "./app";
    crash.job.own_words = crash.job.run_words = "./app input";
    crash.live.process = &dying;
  }

  /// Each is "function" for the program, or "function library".
  void stack(std::initializer_list<text> frames) {
    crash.frames = {};
    for (text rest : frames) {
      const text function = take_until(rest, " ");
      crash.frames.push(memory, {rest.empty() ? "./app" : rest, function, {}});
    }
  }

  void from_log(text printer) {
    crash.log.printer = printer;
    crash.live = {};
    crash.job = {};
  }

  void add_finding(text id) {
    crash.live.findings.push(memory, {id, severity::error, "", "", "", {}, {}, {}, {}, {}, false});
  }

  /// It holds the fault.
  object& faulting_library(const char* name) {
    object& made = dying.load(name);
    made.begin = 0x7000;
    made.end = 0x8000;
    dying.by_address.push(memory, &made);
    crash.frames[0].instruction = 0x7100;
    return made;
  }

  verdict judged() {
    return is_from_log(crash) ? judge_log(crash, memory) : judge_crash(crash, memory);
  }
  std::string cause_id() { return std::string{judged().cause}; }

  words steps() {
    words lines;
    for (const cure& each : judged().next) lines.emplace_back(each.words);
    return lines;
  }

  arena memory;
  process dying;
  incident crash{};
};

}  // namespace

TEST_CASE("a trap at the filling of a new block is a value that was never set") {
  death it;
  it.crash.signal = it.crash.live.first_signal = SIGFPE;
  it.stack({"solve", "main"});
  CHECK(it.cause_id() == "program-fault");
  it.crash.live.has_met_filling = true;
  CHECK(it.cause_id() == "unset-value");
}

TEST_CASE("no two causes have one id") {
  std::set<std::string> ids;
  for (const range<cause>& table : causes_of_logs) {
    for (const cause& each : table) CHECK(ids.insert(each.id).second);
  }
}

TEST_CASE_METHOD(death, "a fault in the program, or in libc under it, is a program-fault") {
  stack({"memcpy libc.so.6", "relax", "main"});
  CHECK(cause_id() == "program-fault");
  CHECK(steps() == words{"gdb -ex run -ex 'bt full' --args ./app input"});
  stack({});
  CHECK(cause_id() == "no-frames");
}

TEST_CASE_METHOD(death, "an abort is told by what has called it") {
  crash.signal = SIGABRT;
  stack({"abort libc.so.6", "__cxa_throw libstdc++.so.6", "relax"});
  CHECK(cause_id() == "uncaught-exception");
  stack({"abort libc.so.6", "__assert_fail libc.so.6", "relax"});
  CHECK(cause_id() == "failed-check");
  stack({"abort libc.so.6", "relax"});
  CHECK(cause_id() == "program-fault");
}

TEST_CASE_METHOD(death, "a sent-signal blames no allocator") {
  stack({"_int_free libc.so.6", "relax"});
  CHECK(cause_id() == "allocator-fault");
  crash.is_from_outside = true;
  CHECK(cause_id() == "sent-signal");
}

TEST_CASE_METHOD(death, "the steps for an allocator-fault never come round to the same run") {
  stack({"_int_free libc.so.6", "relax"});
  CHECK(steps() == words{"hookcheck run --guard --crash -- ./app input"});
  job_command& job = crash.job;
  job.is_under_run = job.run_guards = job.has_guard = job.guards_heap = true;
  CHECK(steps() == words{"hookcheck run --guard=thorough --crash -- ./app input"});
  job.settings.level = depth::thorough;
  CHECK(steps() == words{"valgrind ./app input"});
}

TEST_CASE_METHOD(death, "nor do those for a violation whose watch misses it") {
  violation found{};
  found.alignment = 16;
  crash.job.has_guard = true;
  const auto step = [&] {
    choose_next_step(memory, found, crash.job);
    return std::string{found.next.words};
  };
  CHECK(step() == "env HOOKCHECK_WATCH=0000000000000 ./app input");
  crash.job.settings.watch = "0123456";
  CHECK(step() == "env HOOKCHECK_GUARD=thorough HOOKCHECK_WATCH=0000000000000 ./app input");
  crash.job.settings.level = depth::thorough;
  CHECK(step() == "valgrind ./app input");
}

TEST_CASE_METHOD(death, "a guard-violation gives its own step, wherever the fault is") {
  violation found{};
  found.next = command("the guard's step");
  crash.violated = &found;
  stack({GENERATE(text{"relax"}, text{"_int_free libc.so.6"})});
  CHECK(cause_id() == "guard-violation");
  CHECK(steps() == words{"the guard's step"});
}

TEST_CASE_METHOD(death, "a hook-fault is in a hook, and not beside one") {
  stack({"on_unmap", "ucm_munmap libucm.so.0", "relax"});
  CHECK(cause_id() == "hook-fault");
  CHECK(steps().at(0) == "hookcheck run -- ./app input");
  crash.job.is_under_run = true;
  crash.job.settings.chosen = mode::report;
  CHECK(steps().at(0) == "export UCX_MEM_EVENTS=n");
  stack({"relax", "ucp_worker_progress libucp.so.0"});
  CHECK(cause_id() == "program-fault");
}

TEST_CASE_METHOD(death, "a stack-overflow is no allocator's, and its step suits the thread") {
  stack({"_int_malloc libc.so.6", "relax"});
  crash.is_stack_overflow = true;
  CHECK(cause_id() == "stack-overflow");
  CHECK(steps().at(0).rfind("ulimit -s unlimited", 0) == 0);
  crash.host.stack_limit = unlimited;
  CHECK(steps().at(0).rfind("gdb", 0) == 0);
  crash.live.thread = thread_role::worker;
  crash.live.worker_of = &openmp_layer;
  crash.live.thread_stack = std::uint64_t{1} << 30;
  CHECK(steps().at(0) == "export OMP_STACKSIZE=4G");
}

TEST_CASE_METHOD(death, "a thread that waits is told by what it waits in") {
  from_log("gdb");
  crash.signal = 0;
  stack({"select libc.so.6", "serve"});
  CHECK(cause_id() == "waiting-thread");
  stack({"__lll_lock_wait libc.so.6", "intercept_munmap libopen-pal.so.40"});
  CHECK(cause_id() == "hook-wait");
  stack({"__lll_lock_wait libc.so.6", "malloc libjemalloc.so.2", "mmap libtracer.so",
         "malloc libjemalloc.so.2"});
  CHECK(cause_id() == "hook-deadlock");
}

TEST_CASE_METHOD(death, "a hook-deadlock among the threads of a process names the hook") {
  stack({"mmap libtracer.so"});
  crash.signal = SIGTERM;
  CHECK(cause_id() == "program-fault");
  crash.live.deadlock = {dying.libc, &faulting_library("libtracer.so"), 0x7100};
  CHECK(cause_id() == "hook-deadlock");
  CHECK(steps().back() == "have libtracer.so allocate nothing within its hooks");
}

TEST_CASE_METHOD(death, "a mapped-file is known by its mapping, or in a log by the signal's code") {
  stack({"relax"});
  crash.signal = SIGBUS;
  CHECK(cause_id() == "program-fault");
  crash.live.file = {"/tmp/ring", "/tmp", 8192, unlimited, 0, 0, true};
  CHECK(cause_id() == "mapped-file");
  CHECK(steps() == words{"df -h /tmp"});
  from_log("UCX");
  CHECK(cause_id() == "program-fault");
  crash.code = fault_code::no_page;
  CHECK(cause_id() == "mapped-file");
}

TEST_CASE_METHOD(death, "a stolen-signal needs a closed page, in the process and in a log") {
  stack({"julia_relax_12"});
  dying.faults.of[0].recovers = recovery::opens_pages;
  add_finding("stolen-signal");
  if (GENERATE(false, true)) from_log(GENERATE("UCX", "PSM"));
  CHECK(cause_id() == "program-fault");
  crash.code = fault_code::denied;
  CHECK(cause_id() == "stolen-signal");
}

TEST_CASE_METHOD(death, "a dangling-hook is the cause only of a fault at its very address") {
  stack({"relax"});
  hop& gone = dying.serve(free_entry, nullptr).hops[0];
  gone.state = reach::dangling;
  gone.target = 0x9000;
  CHECK(cause_id() == "program-fault");
  crash.live.instruction = 0x9000;
  CHECK(cause_id() == "dangling-hook");
}

TEST_CASE_METHOD(death,
                 "a fault within a jump is a patch-race, and one behind it a patch-overrun") {
  stack({"relax"});
  route& way = dying.patch(munmap_entry, &dying.load("libpatcher.so"));
  way.hops[0].target = 0x9000;
  way.hops[0].function_size = 8;
  way.hops[1].jump_end = 13;
  add_finding("patch-overrun");
  const auto [instruction, id] = GENERATE(table<address, std::string>(
      {{0x9007, "patch-race"}, {0x9010, "patch-overrun"}, {0x9100, "program-fault"}}));
  crash.live.instruction = instruction;
  CHECK(cause_id() == id);
}

TEST_CASE_METHOD(death, "in a log a fault in a system call's stub is a patch-race") {
  from_log("UCX");
  stack({"munmap libc.so.6", "relax"});
  CHECK(cause_id() == "patch-race");
  stack({"strlen libc.so.6", "relax"});
  CHECK(cause_id() == "program-fault");
}

TEST_CASE_METHOD(death, "mixed-mpi is known by the finding, or by the address of a handle") {
  stack({"MPI_Comm_rank libmpi.so.40", "solve libsolver.so"});
  add_finding("mixed-mpi");
  CHECK(cause_id() == "program-fault");
  SECTION("the finding") {
    mpi_crossing crossing{};
    crossing.reached = &faulting_library("libmpi.so.40");
    dying.mpi_crossings.push(memory, crossing);
  }
  SECTION("the address") { crash.fault_address = 0x440000e8; }
  CHECK(cause_id() == "mixed-mpi");
}

TEST_CASE_METHOD(death, "a split-heap explains an allocator's fault, and no other") {
  add_finding("split-heap");
  stack({"relax"});
  CHECK(cause_id() == "program-fault");
  stack({"_int_free libc.so.6", "relax"});
  CHECK(cause_id() == "split-heap");
  crash.said = {message_kind::diagnostic, &glibc_layer, "free(): double free detected"};
  CHECK(cause_id() == "allocator-fault");
}

TEST_CASE_METHOD(death, "a hidden-heap is in a library that imports no free") {
  stack({"je_free libsolver.so", "relax"});
  dying.serve(malloc_entry, dying.libc);
  object& library = faulting_library("libsolver.so");
  CHECK(cause_id() == "hidden-heap");
  library.imported.push(memory, free_entry);
  CHECK(cause_id() == "allocator-fault");
}

TEST_CASE_METHOD(death, "an mpi-component is named, so that it can be left out") {
  stack({"mca_btl_vader_poll mca_btl_vader.so", "MPI_Send libmpi.so.40"});
  CHECK(cause_id() == "mpi-component");
  stack({"relax", "MPI_Send libmpi.so.40"});
  CHECK(cause_id() == "program-fault");
}

TEST_CASE_METHOD(death, "what a hook has printed in a log decides") {
  from_log("message");
  stack({"_int_free libc.so.6"});
  crash.said = {message_kind::hook_warning, &ucm_layer, "words"};
  CHECK(cause_id() == "hook-warning");
  crash.said.kind = message_kind::hook_failure;
  CHECK(cause_id() == "hook-failure");
  crash.said = {};
  CHECK(cause_id() == "allocator-fault");
}

TEST_CASE_METHOD(death, "device-memory is a transport's copy from a closed page") {
  from_log("UCX");
  stack({"memcpy libc.so.6", "ucp_dt_pack libucp.so.0"});
  CHECK(cause_id() == "program-fault");
  crash.code = fault_code::denied;
  CHECK(cause_id() == "device-memory");
}

TEST_CASE_METHOD(death, "a log with too few frames clears nobody") {
  from_log("Python");
  CHECK(cause_id() == "no-frames");
  crash.log.script_place = "solve.py:3";
  CHECK(cause_id() == "native-code");
  stack({"relax"});
  CHECK(cause_id() == "program-fault");
  crash.log.unread_frames = 1;
  CHECK(cause_id() == "unread-frames");
}

TEST_CASE("a crash whose process could not be read gives no all-clear for its plugins") {
  death it;
  it.stack({"solve", "main"});
  it.crash.sweep.is_done = it.crash.job.guards_heap = true;
  const auto has_all_clear = [&] {
    return contains(crash_text(it.memory, it.crash, it.judged(), false), "no block is damaged");
  };
  CHECK(has_all_clear());
  it.crash.live.process = nullptr;
  CHECK_FALSE(has_all_clear());
}
