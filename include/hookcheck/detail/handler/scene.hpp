// What a dying process can still find out about itself.
#pragma once

#include "../probe/providers.hpp"
#include "../probe/snapshot.hpp"
#include "../rules/judge.hpp"
#include "../stack/symbolise.hpp"
#include "../stack/unwind.hpp"
#include "fault_recovery.hpp"
#include "heap_state.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// What the handler knows beyond the evidence.
struct crash_scene {
  crash_evidence crash;
  host_facts host;
  text cause;  ///< "at address 0x8" or "sent by process 12"
  /// Of the fault that began it all, which an earlier handler may have turned into an `abort`.
  arrival first;
  saved_registers registers;
  std::uint64_t thread_stack;  ///< its size; 0 on the main thread, or if it is not known
  const snapshot* process;     ///< null if it could not be read
  list<layer_record> live;
  list<finding> findings;  ///< the errors and warnings
  finding explanation;     ///< without an id if no finding explains the death
  bool is_swept;
};

/// The program and its arguments, if they are few enough to paste.
inline text own_command(arena& memory) {
  writer out{memory};
  text rest = read_file(memory, "/proc/self/cmdline");
  const char zero = 0;
  const bool is_short = rest.size() < 200;
  do {
    const text word = take_until(rest, {&zero, 1});
    out.separate(" ");
    out.add(word.empty() && !out.result().empty() ? "''" : shell_word(memory, word));
  } while (is_short && !rest.empty());
  return out.result();
}

/// `own_command` at start-up, in an object that has kept it from a program that sets its title.
inline const char* command_at_start = nullptr;

inline text describe_cause(arena& memory, const siginfo_t* info, const arrival& came) {
  if (info == nullptr || info->si_code == SI_KERNEL) return "";
  if (came.is_relayed)
    return format(memory, "at address {}, raised anew by another handler", {hex{came.fault}});
  if (!was_sent(info)) return format(memory, "at address {}", {hex{came.fault}});
  return info->si_pid == process_id() ? "raised by the process itself"
                                      : format(memory, "sent by process {}", {info->si_pid});
}

/// During a report the handlers are ours, so this goes by what the chains have noted.
inline void observe_displaced_handlers(snapshot& process, arena& memory, const crash_state& state,
                                       const arrival& first) {
  for (std::size_t index = 0; index < fault_signal_count; ++index) {
    const bool is_first = fault_signals[index] == first.number;
    const handler_chain& chain = state.signals->chains[fault_signals[index]];
    const auto handler_at = [&](std::size_t level) {
      return address_of(chain.at[level].action.sa_handler);
    };
    std::size_t level = is_first ? first.level : chain.last_level;
    address code = handler_at(level);
    for (const object& each : process.objects) {
      // One that keeps the earlier handler has put that back by now.
      const layer* printer =
          is_first && first.is_relayed ? fault_printer_named(each.name) : nullptr;
      if (printer != nullptr && printer->prints_faults.read_replaced != nullptr) code = each.begin;
    }
    for (std::size_t steps = 0; steps < chain_levels; ++steps) {
      if (fault_printer_at(process, handler_at(level)) != nullptr)
        level = chain.at[level].level_before;
    }
    observe_fault_handler(process, memory, index, code, handler_at(level));
    fault_handler& it = process.faults.of[index];
    if (it.replaced == handler_at(level) && chain.at[level].has_recovered &&
        it.runtime == nullptr && it.victim != nullptr)
      it.has_recovered = true;
  }
}

/// No trial can show that an unknown allocator has a heap of its own. One that has no way to pass a
/// call on must have.
inline void assume_own_heaps(snapshot& process) {
  for (object& each : process.objects) {
    if (each.kind != nullptr || !each.settled || each.uses_guard || each.reaches_next_free ||
        !each.defined.contains(malloc_entry) || !each.defined.contains(free_entry))
      continue;
    each.has_heap = true;
    for (const entry_id entry : each.imported)
      each.has_heap = each.has_heap && family_of(entry) != family::marker &&
                      (!uses_heap(entry) || each.defined.contains(entry));
  }
}

/// The process as it is now, read without a call to any route. False if nothing could be read.
inline bool observe_dying_process(snapshot& process, arena& memory, const crash_state& state,
                                  const arrival& first) {
  process.is_ending = true;
  const loader_pause loader;
  take_snapshot(process, memory, loader);
  if (memory.exhausted() || process.libc == nullptr) return false;
  observe_displaced_handlers(process, memory, state, first);
  assume_own_heaps(process);
  if (process.sole_heap == nullptr) assign_providers(process, memory);
  return !memory.exhausted();
}

/// Runs the rules that need no trial.
inline void judge_dying_process(crash_scene& scene, const snapshot& process, arena& memory) {
  const result found = judge(process, memory);
  list<layer_record> live;
  list<finding> alarms;
  for (const layer_record& each : found.layers) {
    if (each.live) live.push(memory, each);
  }
  for (const finding& each : found.findings) {
    if (each.level != severity::note) alarms.push(memory, each);
  }
  if (memory.exhausted()) return;
  for (const route& way : process.routes) {
    if (last_hop(way).state == reach::dangling &&
        last_hop(way).target == scene.crash.frames[0].instruction)
      scene.crash.said = {message_kind::dangling_hook, nullptr, label_of(way.entry)};
  }
  scene.live = live;
  scene.findings = alarms;
  scene.process = &process;
}

inline void examine_heap(crash_scene& scene, guarded::process_state* guard, fault_recovery& safely,
                         arena& memory) {
  crash_evidence& crash = scene.crash;
  if (crash.signal == SIGABRT) safely.attempt([&] { crash.said = glibcs_abort_message(); });
  if (guard == nullptr) return;
  scene.is_swept =
      safely.attempt([&] { sweep_guard(*guard, memory, crash); }, 6 + symboliser_seconds);
  if (!scene.is_swept)
    crash.missing.push(memory, "the sweep of the guarded blocks did not get to its end");
}

HOOKCHECK_DETAIL_COLD_END
