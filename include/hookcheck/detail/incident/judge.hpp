// From an incident to a verdict, for the signal handler and for the log reader.
#pragma once

#include "causes/allocator_fault.hpp"
#include "causes/dangling_hook.hpp"
#include "causes/dontfork_page.hpp"
#include "causes/duplicate_runtime.hpp"
#include "causes/failed_check.hpp"
#include "causes/guard_violation.hpp"
#include "causes/hidden_heap.hpp"
#include "causes/hook_deadlock.hpp"
#include "causes/hook_fault.hpp"
#include "causes/hook_wait.hpp"
#include "causes/mapped_file.hpp"
#include "causes/mixed_mpi.hpp"
#include "causes/mpi_component.hpp"
#include "causes/no_frames.hpp"
#include "causes/patch_overrun.hpp"
#include "causes/patch_race.hpp"
#include "causes/program_fault.hpp"
#include "causes/sent_signal.hpp"
#include "causes/split_heap.hpp"
#include "causes/stack_overflow.hpp"
#include "causes/stolen_signal.hpp"
#include "causes/uncaught_exception.hpp"
#include "causes/unset_value.hpp"
#include "causes/waiting_thread.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

// The first cause that explains a crash is its cause.
// clang-format off
inline constexpr cause causes[] = {
    {"hook-deadlock", explain_hook_deadlock},
    {"sent-signal", explain_sent_signal},
    {"mapped-file", explain_mapped_file},
    {"dontfork-page", explain_dontfork_page},
    {"stolen-signal", explain_stolen_signal},
    {"dangling-hook", explain_dangling_hook},
    {"patch-overrun", explain_patch_overrun},
    {"patch-race", explain_patch_race},
    {"mixed-mpi", explain_mixed_mpi},
    {"hidden-heap", explain_hidden_heap},
    {"split-heap", explain_split_heap},
    {"duplicate-runtime", explain_duplicate_runtime},
    {"hook-wait", explain_hook_wait},
    {"waiting-thread", explain_waiting_thread},
    {"guard-violation", explain_guard_violation},
    {"unset-value", explain_unset_value},
    {"allocator-fault", explain_allocator_fault},
    {"hook-fault", explain_hook_fault},
    {"stack-overflow", explain_stack_overflow},
};

/// These say only where the fault was. The last explains any crash.
inline constexpr cause last_causes[] = {
    {"no-frames", explain_no_frames},
    {"mpi-component", explain_mpi_component},
    {"uncaught-exception", explain_uncaught_exception},
    {"failed-check", explain_failed_check},
    {"program-fault", explain_program_fault},
};
// clang-format on

/// Adds what holds whatever the cause is.
inline verdict finish_verdict(const analysis& seen, verdict_draft& out) {
  const incident& crash = seen.crash;
  verdict& made = out.made;
  if (seen.is_launcher)
    out.say(made.kind, "the launcher itself died, not the program: {}", {made.summary});
  if (crash.signal == SIGSEGV && !crash.knows_stack && !seen.frames.empty() &&
      seen.repeats(seen.frames.end()[-1]) > 10)
    out.admit("whether the stack overflowed: {} calls itself", {out.name(seen.frames.end() - 1)});
  if (crash.sweep.ignored != 0) {
    out.prove(
        "the guard has seen damage {}, and ignored it as it was told to; that may be the cause",
        {crash.sweep.ignored == 1 ? "once" : counted(out.memory(), crash.sweep.ignored, "time")});
  }
  admit_unknown_handler(seen, out);
  if (made.explanation.id.empty())
    made.bystanders = find_bystanders(seen.frames, seen.place, seen.own, out.accused, out.memory());
  if (made.explanation.id.empty() || same(made.cause, "split-heap")) note_hidden_heaps(seen, out);
  return made;
}

/// The last of the `tables` must be `last_causes`.
inline verdict judge_crash(const analysis& seen, arena& memory, range<range<cause>> tables) {
  verdict_draft out{seen, memory};
  for (const range<cause>& table : tables) {
    for (const cause& each : table) {
      if (out.made.cause.empty() && each.explains(seen, out)) out.made.cause = each.id;
    }
  }
  return finish_verdict(seen, out);
}

inline verdict judge_crash(const incident& crash, arena& memory) {
  const range<cause> tables[] = {causes, last_causes};
  return judge_crash(analyse(crash, memory), memory, tables);
}

HOOKCHECK_DETAIL_COLD_END
