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

/// What is read of the crashed thread's stack while the handler is still on it.
struct crashed_stack {
  call_stack calls;
  stack_root root;
  bool is_unwound;
};

inline void describe_stack(crash_scene& scene, const crashed_stack& stack, const siginfo_t* info,
                           void* context, arena& memory) {
  const call_stack& calls = stack.calls;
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
  if (!is_main_thread()) measure_thread_stack(scene, stack.root, pointer, memory);
  crash.is_from_outside =
      was_sent(info) && info != nullptr && info->si_pid != process_id() && !is_nested;
  if (!stack.is_unwound)
    crash.missing.push(memory, "the rest of the stack, which could not be unwound");
}

inline void report_crash(crash_state& state, fault_recovery& safely, const crashed_stack& stack,
                         const arrival& came, const siginfo_t* info, void* context) {
  crash_reporter report{state, safely};
  crash_scene& scene = report.scene();
  arena& memory = report.memory();
  report.describe_signal(came, info);
  if (stack.calls.signals > 1 && state.handed_on.thread == this_thread())
    scene.first = state.handed_on;
  scene.registers = registers_of(context);
  describe_stack(scene, stack, info, context, memory);
  report.name_the_frames();
  if (examine_heap(scene, safely, memory)) {
    if (scene.is_told) return;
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
      advise_on_thread_stack(scene, stack.root, explained, memory);
    cause_finder{scene, explained, memory}.explain();
  });
  report.print(is_whole ? explained : made);
}

[[gnu::noinline]] inline void print_crash_report(crash_state& state, const arrival& came,
                                                 const siginfo_t* info, void* context) {
  fault_recovery safely{state, came.number};
  crashed_stack stack{};
  {
    const wild_call from_caller{info, context};
    stack.is_unwound = safely.attempt([&] { unwind(stack.calls); });
    if (stack.is_unwound && came.number == SIGSEGV && !is_main_thread())
      safely.attempt([&] { unwind_to_root(stack.root); });
  }
  safely.on_report_stack([&] { report_crash(state, safely, stack, came, info, context); });
}

HOOKCHECK_DETAIL_COLD_END
