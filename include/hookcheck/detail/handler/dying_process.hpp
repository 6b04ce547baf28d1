// What a dying process can still find out about itself.
#pragma once

#include "../job/packing.hpp"
#include "../probe/providers.hpp"
#include "../probe/snapshot.hpp"
#include "../rules/judge.hpp"
#include "../sys/mapped_file.hpp"
#include "state.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline signal_source source_of(const siginfo_t* info, const arrival& came) {
  if (info == nullptr || info->si_code == SI_KERNEL) return signal_source::unknown;
  if (came.is_relayed) return signal_source::relayed_fault;
  if (!was_sent(info)) return signal_source::fault;
  return info->si_pid == process_id() ? signal_source::itself : signal_source::other_process;
}

inline faulting_file file_of_fault(arena& memory, address fault) {
  const mapped_file it = file_mapped_at(memory, fault);
  if (it.path.empty()) return {};
  const auto room_in = [](const char* folder) {
    std::uint64_t bytes = 0;
    return free_space(folder, bytes) ? bytes : unlimited;
  };
  const text folder = copy(memory, {it.path.data(), it.path.rfind('/')});
  const std::uint64_t room = room_in(folder.data());
  return {it.path,
          folder,
          it.offset,
          it.knows_size ? it.size : unlimited,
          room,
          room_in("/dev/shm"),
          room < 16 * page_size()};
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

/// The split heaps that `run` has proven by trials, which a dying process cannot repeat.
inline void add_proven_splits(list<finding>& alarms, const snapshot& process, arena& memory) {
  for (const finding& each : alarms) {
    if (same(each.id, "split-heap")) return;
  }
  for (const object& each : process.objects) {
    const address kept = note_target(each.image, note_type::proven_splits);
    if (kept == 0 || pointer_at<const text>(kept)->data() == nullptr) continue;
    for (const finding& split : unpack(memory, *pointer_at<const text>(kept)).findings)
      alarms.push(memory, split);
  }
}

/// Runs the rules that need no trial.
inline void judge_dying_process(live_facts& into, const snapshot& process, arena& memory) {
  const result found = judge(process, memory);
  list<layer_record> live;
  list<finding> alarms;
  for (const layer_record& each : found.layers) {
    if (each.live) live.push(memory, each);
  }
  for (const finding& each : found.findings) {
    if (each.level != severity::note) alarms.push(memory, each);
  }
  add_proven_splits(alarms, process, memory);
  if (memory.exhausted()) return;
  into.layers = live;
  into.findings = alarms;
  into.process = &process;
}

HOOKCHECK_DETAIL_COLD_END
