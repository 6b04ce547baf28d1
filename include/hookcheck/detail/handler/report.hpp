// The steps of a dying process's report, each of which may fail by itself.
#pragma once

#include "../self_check/destination.hpp"
#include "../verdict/judge.hpp"
#include "causes.hpp"
#include "render.hpp"
#include "thread_stack.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// It lives on the report's stack.
class crash_reporter : pinned {
 public:
  crash_reporter(crash_state& state, fault_recovery& safely) : state_(state), safely_(safely) {
    if (state.reserve != nullptr) unmap_pages(state.reserve, crash_reserve_size);
    state.reserve = nullptr;
    asked_.output = state.output;
  }

  crash_scene& scene() { return scene_; }
  arena& memory() { return memory_; }

  void describe_signal(const arrival& came, const siginfo_t* info) {
    scene_.first = came;
    scene_.crash.signal = came.number;
    scene_.crash.marks_handlers = true;
    scene_.cause = describe_cause(memory_, info, came);
    scene_.host.name = copy(memory_, system_names().nodename);
    scene_.host.pid = process_id();
    scene_.host.rank = -1;
    scene_.host.stack_limit = soft_limit(RLIMIT_STACK);
    safely_.attempt([&] {  // the environment may be what was overwritten
      scene_.crash.command = command_at_start != nullptr ? command_at_start : own_command(memory_);
      scene_.host.rank = launcher_rank();
      colour_ = wants_colour(asked_);
    });
  }

  void name_the_frames() {
    list<frame>& frames = scene_.crash.frames;
    if (!safely_.attempt([&] { name_frames(memory_, frames); }))
      scene_.crash.missing.push(memory_,
                                "the names of frames, since the loader or a file did not answer");
    shown_ = frames;
  }

  void find_source_lines() {
    safely_.attempt(
        [&] {
          const list<frame> all = with_source_lines(lines_memory_, scene_.crash.frames);
          const list<frame> judged = frames_to_judge(lines_memory_, all);
          const list<frame> shown = frames_to_show(lines_memory_, all);
          if (lines_memory_.exhausted() || judged.empty()) return;
          scene_.crash.frames = judged;
          shown_ = shown;
        },
        symboliser_seconds + 3);
  }

  void inspect() {
    safely_.attempt([&] {
      if (!under_memory_sanitizer &&
          observe_dying_process(process_, process_memory_, state_, scene_.first))
        judge_dying_process(scene_, process_, process_memory_);
    });
  }

  void print(const verdict& made) {
    scene_.crash.frames = shown_;
    safely_.attempt(
        [&] {
          const text words = state_.json ? crash_report_json(memory_, scene_, made)
                                         : crash_report_text(memory_, scene_, made, colour_);
          if (!memory_.exhausted()) return deliver(memory_, asked_, words);
          write_error("hookcheck: the process has crashed, and there is no memory to say more\n");
        },
        4);
  }

 private:
  crash_state& state_;
  fault_recovery& safely_;
  // A step that runs out of memory must not take the report with it.
  arena memory_, lines_memory_, process_memory_;
  crash_scene scene_{};
  snapshot process_{};
  list<frame> shown_;
  options asked_;
  bool colour_ = false;
};

/// What is found out while the handler is still on the crashed thread's stack.
struct first_look {
  call_stack calls;
  stack_root root;
  bool is_unwound;
  bool has_loader;  ///< it answers, which nearly all steps need
  guarded::process_state* guard;
};

inline void describe_stack(crash_scene& scene, const first_look& look, const siginfo_t* info,
                           void* context, arena& memory) {
  const call_stack& calls = look.calls;
  crash_evidence& crash = scene.crash;
  crash.frames = bare_frames(
      memory, calls,
      context == nullptr ? calls.instructions[0] : interruption_of(context).instruction);
  // An earlier handler may have turned the overflow into an `abort`.
  const bool is_nested = calls.signals > 1;
  const address pointer =
      is_nested || context == nullptr ? calls.first_stack : interruption_of(context).stack;
  crash.knows_stack = pointer != 0;
  crash.is_stack_overflow =
      (is_nested || crash.signal == SIGSEGV) && has_overflowed(pointer, is_nested ? nullptr : info);
  if (!is_main_thread()) measure_thread_stack(scene, look.root, pointer, memory);
  crash.is_from_outside =
      was_sent(info) && info != nullptr && info->si_pid != process_id() && !is_nested;
  if (!look.is_unwound)
    crash.missing.push(memory, "the rest of the stack, which could not be unwound");
}

inline void report_crash(crash_state& state, fault_recovery& safely, const first_look& look,
                         const arrival& came, const siginfo_t* info, void* context) {
  crash_reporter report{state, safely};
  crash_scene& scene = report.scene();
  arena& memory = report.memory();
  report.describe_signal(came, info);
  if (look.calls.signals > 1 && state.handed_on.thread == this_thread())
    scene.first = state.handed_on;
  scene.registers = registers_of(context);
  describe_stack(scene, look, info, context, memory);
  report.name_the_frames();
  if (look.has_loader) {
    examine_heap(scene, look.guard, safely, memory);
    report.inspect();
  }
  report.find_source_lines();
  scene.crash.may_be_heap_pointer =
      came.number == SIGSEGV && came.fault >= page_size() && !scene.is_swept;
  verdict made{};
  if (!safely.attempt([&] { made = judge_crash(scene.crash, memory); })) return;
  verdict explained = made;
  const bool is_whole = safely.attempt([&] {
    if (scene.crash.is_stack_overflow && made.kind == verdict_kind::unrelated && !is_main_thread())
      advise_on_thread_stack(scene, look.root, explained, memory);
    cause_finder{scene, explained, memory}.explain();
  });
  report.print(is_whole ? explained : made);
}

/// The guard's poison is no address at all on some CPUs, and the kernel then gives none.
inline bool may_be_through_poison(const arrival& came, const siginfo_t* info) {
  if (info == nullptr || (came.number != SIGSEGV && came.number != SIGBUS)) return false;
  return info->si_code == SI_KERNEL || guarded::is_near_poison(came.fault) ||
         (was_sent(info) && info->si_pid == process_id() && came.fault == 0);
}

/// A violation says it all, so a death that the guard has reported gets no verdict.
[[gnu::noinline]] inline void print_crash_report(crash_state& state, const arrival& came,
                                                 const siginfo_t* info, void* context) {
  fault_recovery safely{state, came.number};
  first_look look{};
  {
    const wild_call from_caller{info, context};
    look.is_unwound = safely.attempt([&] { unwind(look.calls); });
    if (look.is_unwound && came.number == SIGSEGV && !is_main_thread())
      safely.attempt([&] { unwind_to_root(look.root); });
  }
  safely.on_report_stack(
      [&] { look.has_loader = safely.attempt([&] { look.guard = find_guard(); }); });
  state.is_guards_abort =
      look.guard != nullptr && came.number == SIGABRT && load(look.guard->has_aborted);
  if (state.is_guards_abort) return;

  bool is_told = false;
  const auto ask_guard = [&] {
    safely.attempt(
        [&] {
          is_told =
              guarded::report_poison_fault(*look.guard, registers_of(context).general, context);
        },
        symboliser_seconds + 3);
  };
  // Only from this stack can the guard see the callers.
  if (look.guard != nullptr && may_be_through_poison(came, info))
    has_stack_room(std::size_t{24} << 10) ? ask_guard() : safely.on_report_stack(ask_guard);
  if (!is_told)
    safely.on_report_stack([&] { report_crash(state, safely, look, came, info, context); });
}

HOOKCHECK_DETAIL_COLD_END
