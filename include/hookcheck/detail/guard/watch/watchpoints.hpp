// Watching the bytes between a block's end and its closed zone, which its alignment leaves open.
#pragma once

#include "../../arch/access.hpp"
#include "../../sys/watchpoint.hpp"
#include "../locks.hpp"
#include "sites.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// Only threads that start later inherit them, so this comes first. A child of `fork` has none, and
/// must not move its parent's.
[[gnu::noinline]] inline void open_watchpoints(watch_state& watch) {
  for (; watch.count != 0; --watch.count)
    close_watchpoint(watch.points[watch.count - 1].descriptor);
  watch.opened_by = process_id();
  for (watchpoint& point : watch.points) {
    point = {watchpoints_trap_afterwards ? open_watchpoint(true) : -1, 0, 0, 0};
    if (point.descriptor < 0) {
      watch.failure = watchpoints_trap_afterwards ? errno : ENOSYS;
      return;
    }
    ++watch.count;
  }
}

/// For the record's owner, or the thread that takes it over.
inline void close_own_watchpoint(thread_record& mine) {
  if (load(mine.watchpoint_owner) == 0) return;
  const lock_guard points{*mine.process, mine.process->watch.lock};
  close_watchpoint(mine.own_watchpoint.descriptor);
  mine.own_watchpoint = {};
  store(mine.watchpoint_owner, 0L);
}

/// A processor has four. Three are shared by all threads, and each has the last for its own blocks,
/// as for a private array of OpenMP. A block takes one from the oldest of those that are no
/// likelier than itself.
[[gnu::noinline]] inline void set_watchpoint(thread_record& mine, const block& it,
                                             watch_match match) {
  process_state& state = *mine.process;
  watch_state& watch = state.watch;
  const auto distance = static_cast<std::size_t>(watch.id.target);
  if (distance >= it.tail) return;
  const long thread = thread_id();
  if (load(mine.watchpoint_owner) != thread) close_own_watchpoint(mine);
  const lock_guard points{state, watch.lock};
  if (watch.opened_by != process_id()) open_watchpoints(watch);
  if (watch.count == 0 || take_signal(*state.signals, SIGTRAP) != placement::first) return;
  const auto take = [&](watchpoint& point, bool is_shared) {
    if (point.rank > static_cast<int>(match)) return;
    point = {point.descriptor, static_cast<int>(match), ++watch.armed, it.user};
    move_watchpoint(point.descriptor, is_shared, it.end() + distance);
  };
  watchpoint* chosen = watch.points;
  for (watchpoint* each = watch.points; each != watch.points + watch.count; ++each) {
    if (each->rank < chosen->rank || (each->rank == chosen->rank && each->serial < chosen->serial))
      chosen = each;
  }
  take(*chosen, true);
  if (match < watch_match::size) return;
  if (mine.watchpoint_owner == 0) mine.own_watchpoint.descriptor = open_watchpoint(false);
  store(mine.watchpoint_owner, thread);
  take(mine.own_watchpoint, false);
}

[[gnu::noinline]] inline void clear_watchpoint(process_state& state, address user) {
  watch_state& watch = state.watch;
  const lock_guard points{state, watch.lock};
  const auto clear = [&](watchpoint& point, bool is_shared, long owner) {
    if (point.user != user) return;
    if (!has_ended(process_id(), owner)) move_watchpoint(point.descriptor, is_shared, 0);
    point = {point.descriptor, 0, 0, 0};
  };
  for (watchpoint& each : watch.points) clear(each, true, watch.opened_by);
  for_each_record(state, [&](thread_record& each) {
    clear(each.own_watchpoint, false, each.watchpoint_owner);
  });
}

HOOKCHECK_DETAIL_COLD_GUARD_END
