// Filling in the incident of a dying process, and reporting it. Each step may fail by itself.
#pragma once

#include "../incident/judge.hpp"
#include "../incident/render_crash.hpp"
#include "../incident/resolve.hpp"
#include "dying_process.hpp"
#include "fault_recovery.hpp"
#include "heap_state.hpp"
#include "missing_page.hpp"
#include "thread_stack.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// It lives on the report's stack.
class crash_reporter : pinned {
 public:
  crash_reporter(crash_state& state, fault_recovery& safely, const arrival& came,
                 const siginfo_t* info)
      : state_(state), safely_(safely), first_(came) {
    if (state.reserve != nullptr) unmap_pages(state.reserve, crash_reserve_size);
    state.reserve = nullptr;
    crash.signal = came.number;
    crash.fault_address = came.fault;
    crash.marks_handlers = true;
    crash.live.source = source_of(info, came);
    if (crash.live.source == signal_source::other_process) crash.live.sender = info->si_pid;
    crash.live.thread = is_main_thread() ? thread_role::main : thread_role::unknown;
    crash.host = read_host(memory);
    crash.job.has_crash_handler = true;
    safely.attempt([&] {  // the environment may be what was overwritten
      crash.host.rank = launcher_rank();
      read_command(memory, crash.job);
      options asked;
      asked.output = state.output.output;
      colour_ = wants_colour(asked);
    });
  }

  /// `first` is the fault that began it all.
  void examine_fault(const arrival& first, void* context) {
    const saved_registers registers = registers_of(context);
    first_ = first;
    crash.live.first_signal = first.number;
    crash.live.instruction = first.instruction;
    crash.live.last_system_call = registers.last_system_call;
    if (first.number == SIGSEGV)
      crash.code = is_unmapped(first.fault) ? fault_code::unmapped : fault_code::denied;
    safely_.attempt([&] {
      crash.live.holds_glibc_block = holds_glibc_block(registers.general);
      if (first.number == SIGBUS) crash.live.file = file_of_fault(memory, first.fault);
      if (crash.code == fault_code::unmapped && first.fault >= page_size()) {
        arena own;
        crash.live.page = explain_missing_page(own, first.fault);
      }
    });
  }

  /// `guard` may be null.
  void examine_heap(guarded::process_state* guard) {
    if (crash.signal == SIGABRT) safely_.attempt([&] { crash.said = glibcs_abort_message(); });
    if (guard == nullptr) return;
    guarded::add_guard_to_job(*guard, crash.job);
    crash.sweep.is_done = safely_.attempt(
        [&] {
          if (guarded::sweep_at_crash(*guard, crash.sweep, violation_))
            crash.violated = &violation_;
        },
        6);
    if (!crash.sweep.is_done)
      crash.missing.push(memory, "the sweep of the guarded blocks did not get to its end");
  }

  void inspect() {
    safely_.attempt([&] {
      read_run(crash.job);
      if (!under_memory_sanitizer &&
          observe_dying_process(process_, process_memory_, state_, first_))
        judge_dying_process(crash.live, process_, process_memory_);
    });
  }

  /// The last step.
  void resolve_and_deliver() {
    safely_.attempt(mark_failure);
    crash.frames = crash.shown_frames = bare_frames(memory, crash.stack);
    if (safely_.attempt([&] { resolve(memory, crash, names_); })) {
      add_source_lines();
    } else {
      crash.missing.push(memory, "the names of frames, since the loader or a file did not answer");
    }
    const text words = judge_and_render();
    const bool is_whole = !words.empty();
    deliver(is_whole ? words
                     : "hookcheck: the process has crashed, and there is no memory to say more\n",
            is_whole);
  }

  arena memory;
  incident crash{};

 private:
  void add_source_lines() {
    const text bare = judge_and_render();
    auto deliver_bare = [&] {
      arena own;
      if (!save_report(own, state_.output, bare)) write_to_user_or_file(state_.output, bare);
    };
    standby_process standby;  // outside the attempt, which may be left with no clean-up
    if (!bare.empty() && !state_.is_emulated) standby.start(deliver_bare);
    safely_.attempt(
        [&] {
          names_.find_lines();
          resolve(memory, crash, names_);
        },
        symboliser_seconds + 3);
  }

  /// Empty if that fails.
  text judge_and_render() {
    if (crash.violated != nullptr)
      safely_.attempt([&] { describe(memory, violation_, crash.job); });
    verdict made{};
    const auto decide = [&] { made = judge_crash(crash, memory); };
    if (!safely_.attempt(decide)) {
      crash.live.process = nullptr;
      crash.live.deadlock = {};
      safely_.attempt(decide);
    }
    text words;
    safely_.attempt([&] {
      words = state_.output.json ? crash_json(memory, crash, made)
                                 : crash_text(memory, crash, made, colour_);
    });
    return made.cause.empty() || memory.exhausted() ? "" : words;
  }

  /// A file server that is dead gets little time, and a reader that is slow gets much.
  void deliver(text words, bool is_for_output) {
    constexpr long for_reader = reader_seconds + 3;
    const destination& to = state_.output;
    safely_.extend_life(2 * for_reader + 1);
    bool is_saved = false;
    if (is_for_output) {
      safely_.attempt([&] { is_saved = save_report(memory, to, words); },
                      same(to.output, "-") ? for_reader : 4);
    }
    if (!is_saved) safely_.attempt([&] { write_to_user_or_file(to, words); }, for_reader);
  }

  crash_state& state_;
  fault_recovery& safely_;
  arrival first_;
  // A step that runs out of memory must not take the report with it.
  arena process_memory_;
  resolver names_{false};
  snapshot process_{};
  violation violation_{};
  bool colour_ = false;
};

/// What is found out while the handler is still on the crashed thread's stack.
struct crashed_thread {
  raw_stack calls;
  stack_root root;
  bool is_unwound;
};

inline void describe_stack(incident& crash, const crashed_thread& thread, const siginfo_t* info,
                           void* context, arena& memory) {
  const raw_stack& calls = thread.calls;
  crash.stack = calls;
  begin_at_fault(crash.stack,
                 context == nullptr ? calls.at[0] : interruption_of(context).instruction);
  // An earlier handler may have turned the overflow into an `abort`.
  const bool is_nested = calls.signals() > 1;
  const address pointer =
      is_nested || context == nullptr ? calls.first_stack : interruption_of(context).stack;
  crash.knows_stack = pointer != 0;
  crash.is_stack_overflow =
      (is_nested || crash.signal == SIGSEGV) && has_overflowed(pointer, is_nested ? nullptr : info);
  if (!is_main_thread()) measure_thread_stack(crash, thread.root, pointer, memory);
  crash.is_from_outside = crash.live.source == signal_source::other_process && !is_nested;
  if (!thread.is_unwound)
    crash.missing.push(memory, "the rest of the stack, which could not be unwound");
}

/// Nearly all steps need the loader, which may not answer.
inline void report_crash(crash_state& state, fault_recovery& safely, const crashed_thread& thread,
                         const arrival& came, const siginfo_t* info, void* context,
                         bool has_loader) {
  crash_reporter report{state, safely, came, info};
  incident& crash = report.crash;
  const bool was_handed_on = thread.calls.signals() > 1 && state.handed_on.thread == thread_key();
  report.examine_fault(was_handed_on ? state.handed_on : came, context);
  describe_stack(crash, thread, info, context, report.memory);
  if (has_loader) {
    if (crash.is_stack_overflow && !is_main_thread())
      safely.attempt([&] { find_role_of_thread(crash.live, thread.root); });
    report.examine_heap(state.guard);
    if (state.guard != nullptr && came.number == SIGFPE && !was_sent(info) &&
        info->si_code == FPE_FLTINV) {
      safely.attempt(
          [&] { crash.live.has_met_filling = guarded::has_met_filling(*state.guard, context); });
    }
    report.inspect();
  }
  report.resolve_and_deliver();
}

/// The guard's poison is no address at all on some CPUs, and the kernel then gives none.
inline bool may_be_through_poison(const arrival& came, const siginfo_t* info) {
  if (info == nullptr || (came.number != SIGSEGV && came.number != SIGBUS)) return false;
  return info->si_code == SI_KERNEL || guarded::is_near_poison(came.fault) ||
         (was_sent(info) && info->si_pid == process_id() && came.fault == 0);
}

inline bool is_guards_abort(const crash_state& state, int number) {
  return number == SIGABRT && state.guard != nullptr && load(state.guard->has_aborted);
}

/// A violation says it all, so a death that the guard has reported gets no verdict.
[[gnu::noinline]] inline void print_crash_report(crash_state& state, const arrival& came,
                                                 const siginfo_t* info, void* context) {
  fault_recovery safely{state, came.number};
  crashed_thread thread{};
  {
    const wild_call from_caller{info, context};
    thread.is_unwound = safely.attempt([&] { capture(thread.calls); });
    if (thread.is_unwound && came.number == SIGSEGV && !is_main_thread())
      safely.attempt([&] { unwind_to_root(thread.root); });
  }
  bool has_loader = false;
  safely.on_report_stack([&] { has_loader = safely.attempt([&] { state.guard = find_guard(); }); });
  if (is_guards_abort(state, came.number)) return;

  bool is_told = false;
  const auto ask_guard = [&] {
    safely.attempt(
        [&] {
          is_told =
              guarded::report_poison_fault(*state.guard, registers_of(context).general, context);
        },
        symboliser_seconds + 3);
  };
  // Only from this stack can the guard see the callers.
  if (state.guard != nullptr && may_be_through_poison(came, info))
    has_stack_room(std::size_t{16} << 10) ? ask_guard() : safely.on_report_stack(ask_guard);
  if (is_told) return;
  safely.on_report_stack(
      [&] { report_crash(state, safely, thread, came, info, context, has_loader); });
}

HOOKCHECK_DETAIL_COLD_END
