// A last check of a process that SIGTERM is about to end, as at a wall-time limit. One that has no
// damage and no deadlock says nothing.
#pragma once

#include <sched.h>

#include <hookcheck/detail/handler/handler.hpp>

#include "deadlock.hpp"
#include "sys/other_threads.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Each thread that is sent the signal in its turn leaves its stack here, if it was waiting.
struct thread_survey {
  static constexpr std::size_t most = 1024;
  long process;
  bool stops_all;
  std::size_t taken;
  std::size_t answered;
  raw_stack stacks[most];
};

inline thread_survey* present_survey = nullptr;

/// A thread that yields in a loop waits too, and is nearly always met in that call.
inline bool is_waiting(void* context) {
  const saved_registers saved = registers_of(context);
  const address instruction = interruption_of(context).instruction;
  return saved.was_waiting ||
         (saved.last_system_call == instruction && instruction - address_of(&::sched_yield) < 32);
}

/// False if there is none. A thread that was running goes on, since it may hold a lock that the
/// report needs. One that was waiting must not see its call fail.
inline bool answer_survey(const crash_state& state, void* context) {
  thread_survey* survey = load(present_survey);
  if (survey == nullptr || survey->process != process_id() ||
      is_of_this_process(load(state.has_reported)))
    return false;
  if (load(survey->stops_all)) return false;
  const bool waits = is_waiting(context);
  if (waits && has_stack_room(stack_for_report)) {
    const std::size_t slot = __atomic_fetch_add(&survey->taken, 1, __ATOMIC_ACQ_REL);
    if (slot < thread_survey::most) capture(survey->stacks[slot]);
  }
  __atomic_fetch_add(&survey->answered, 1, __ATOMIC_ACQ_REL);
  return !waits;
}

inline void survey_threads(list<const raw_stack*>& waiting, arena& memory) {
  auto* survey = static_cast<thread_survey*>(map_pages(sizeof(thread_survey)));
  if (survey == nullptr) return;
  survey->process = process_id();
  store(present_survey, survey);
  const std::size_t asked = signal_other_threads(memory, SIGTERM, thread_survey::most);
  for (const long limit = milliseconds_now() + 300;
       load(survey->answered) < asked && milliseconds_now() < limit;)
    sleep_for(200000);
  for (std::size_t slot = 0; slot < load(survey->taken) && slot < thread_survey::most; ++slot)
    waiting.push(memory, &survey->stacks[slot]);
}

inline void report_deadlock(crash_state& state, fault_recovery& safely, const raw_stack& own,
                            const siginfo_t* info) {
  arena memory;
  snapshot process{};
  nested_call call{};
  safely.attempt([&] {
    list<const raw_stack*> waiting;
    if (own.size != 0) waiting.push(memory, &own);
    survey_threads(waiting, memory);
    if (waiting.empty() || under_memory_sanitizer) return;
    if (const object_list_lock lock; !lock.timed_out()) observe_objects(process, memory, false);
    if (!memory.exhausted()) call = find_deadlock(process, waiting, memory);
  });
  if (call.hook == nullptr) return;
  crash_reporter report{state, safely, {0, SIGTERM, 0, 0, 0, false}, info};
  report.crash.stack = *call.stack;
  report.crash.live.deadlock = {call.allocator, call.hook, call.in_hook};
  report.inspect();
  if (report.crash.live.process == nullptr) report.crash.live.process = &process;
  report.resolve_and_deliver();
}

/// A launcher kills all ranks as soon as one has ended, and mpirun a second after its SIGTERM. So
/// each rank stays this long, and one that has something to say must be done by then.
inline constexpr long rank_grace = 800;
inline constexpr long rank_time_for_lines = 600;

/// The process in which `take_termination` was first called.
inline long first_terminable = 0;

inline bool is_rank() {
  return process_id() == first_terminable && launcher_rank() >= 0 &&
         object_defining("PMPI_Comm_rank").exists();
}

/// The program must not go on meanwhile.
inline void stay_until(long time) {
  if (thread_survey* survey = load(present_survey)) {
    arena memory;
    store(survey->stops_all, true);
    signal_other_threads(memory, SIGTERM, thread_survey::most);
  }
  while (milliseconds_now() < time) sleep_for(10000000);
}

inline void admit_skipped_check(const crash_state& state) {
  if (process_id() != first_terminable) return;
  arena memory;
  deliver_note(memory, state.output,
               format(memory,
                      "hookcheck: note: process {} has skipped the check at SIGTERM, since a "
                      "thread kept the list of libraries locked\n",
                      {process_id()}));
}

[[gnu::noinline]] inline void check_at_termination(crash_state& state, const siginfo_t* info,
                                                   void* context) {
  fault_recovery safely{state, SIGTERM};
  raw_stack own{};
  if (is_waiting(context)) safely.attempt([&] { capture(own); });
  safely.on_report_stack([&] {
    // A forked child may find the list locked for ever.
    if (object_list_lock{}.timed_out()) return admit_skipped_check(state);
    const long start = milliseconds_now();
    bool has_others = false;
    safely.attempt([&] { has_others = is_rank(); });
    if (has_others) symboliser_cutoff = start + rank_time_for_lines;
    safely.attempt(
        [] {
          if (guarded::process_state* guard = find_guard())
            guarded::sweep_at_end(*guard, checkpoint::signal, 0, SIGTERM);
        },
        6 + symboliser_seconds);
    report_deadlock(state, safely, own, info);
    if (has_others) safely.attempt([&] { stay_until(start + rank_grace); });
  });
}

/// The dispatcher's client for SIGTERM.
inline bool handle_termination(const signal_event& event) {
  if (event.number != SIGTERM) return false;
  const errno_keeper keeper;
  crash_state& state = *load(crash_anchor);
  // A handler that has come past the wrappers takes us for its predecessor, and had none.
  const bool is_first =
      state.signals->level_of(address_of(action_of(SIGTERM).sa_handler)) < chain_levels;
  if (!is_first && !is_of_this_process(load(state.reporter))) return true;
  if (answer_survey(state, event.context)) return true;
  on_first_thread(state, [&] { check_at_termination(state, event.info, event.context); });
  die_by(SIGTERM);
  return true;
}

/// The first process of a container is not ended by a signal that it does not handle.
inline void take_termination() {
  if (first_terminable == 0) first_terminable = process_id();
  const crash_state* state = load(crash_anchor);
  if (state == nullptr ||
      state->signals->behind(SIGTERM, action_of(SIGTERM)).sa_handler != SIG_DFL ||
      process_id() == 1)
    return;
  store(state->signals->termination, &handle_termination);
  take_signal(*state->signals, SIGTERM);
}

HOOKCHECK_DETAIL_COLD_END
