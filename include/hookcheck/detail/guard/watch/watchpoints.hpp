// Watching the bytes between a block's end and its guard page, which its alignment leaves open.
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
    point = {watchpoints_trap_afterwards ? open_watchpoint() : -1, 0, 0, 0, 0};
    if (point.descriptor < 0) {
      watch.failure = watchpoints_trap_afterwards ? errno : ENOSYS;
      return;
    }
    ++watch.count;
  }
}

/// There are four. A block takes one from the oldest of those that are no likelier than itself.
[[gnu::noinline]] inline void set_watchpoint(process_state& state, const block& it,
                                             likeness likely) {
  watch_state& watch = state.later.watch;
  const auto distance = static_cast<std::size_t>(watch.id.target);
  if (distance >= tail_of(it)) return;
  const lock_guard points{state, watch.lock};
  if (watch.opened_by != process_id()) open_watchpoints(watch);
  watchpoint* chosen = nullptr;
  for (watchpoint* each = watch.points; each != watch.points + watch.count; ++each) {
    if (chosen == nullptr || each->rank < chosen->rank ||
        (each->rank == chosen->rank && each->serial < chosen->serial))
      chosen = each;
  }
  const int rank = static_cast<int>(likely);
  if (chosen == nullptr || chosen->rank > rank) return;
  const address where = it.user + it.size + distance;
  *chosen = {chosen->descriptor, rank, ++watch.armed, it.user, where};
  move_watchpoint(chosen->descriptor, where);
}

[[gnu::noinline]] inline void clear_watchpoint(process_state& state, address user) {
  watch_state& watch = state.later.watch;
  const lock_guard points{state, watch.lock};
  for (watchpoint& each : watch.points) {
    if (each.user != user) continue;
    if (watch.opened_by == process_id()) move_watchpoint(each.descriptor, 0);
    each = {each.descriptor, 0, 0, 0, 0};
  }
}

HOOKCHECK_DETAIL_COLD_GUARD_END
