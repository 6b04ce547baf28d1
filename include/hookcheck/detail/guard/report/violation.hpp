// From the guard's evidence to the violation of an incident.
#pragma once

#include "../../incident/job.hpp"
#include "../stacks.hpp"
#include "../watch/sites.hpp"
#include "evidence.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// The stored stack, or else `site` alone.
inline raw_stack calls_of(const process_state& state, stack_id id, address site = 0) {
  const stored_stack* stack = state.stacks.find(id);
  return stack != nullptr ? raw_stack_of({stack->calls.at, stack->calls.size})
                          : raw_stack_of({&site, site == 0 ? 0U : 1U});
}

inline watch_target watch_target_for(const evidence& found) {
  const watch_target target = type_of(found.kind).target;
  if (target != watch_target::end) return target;
  return static_cast<watch_target>(
      smaller(static_cast<std::size_t>(found.offset) - found.it.size, 7));
}

inline watch_miss why_missed(const watch_state& watch, const evidence& found) {
  if (found.it.store != backing::closed_zones) return watch_miss::no_pages;
  if (found.kind != violation_kind::overflow || watch.count != 0) return watch_miss::unseen;
  return watch.failure == EACCES || watch.failure == EPERM ? watch_miss::no_permission
                                                           : watch_miss::no_watchpoints;
}

/// Adds the watch that would find the block in another run, and what this run's watch did.
inline void add_watch(const watch_state& watch, const evidence& found, address site,
                      violation& into) {
  const watch_id id{watch_target_for(found), hash_of_site(site), size_hash(found.it.size),
                    static_cast<std::uint32_t>(ordinal_field.in(found.it.seen))};
  const bool is_damage = type_of(found.kind).is_damage;
  const bool is_alike = watch.is_on && watch.id.target == id.target && watch.id.size == id.size;
  into.wanted_watch = id;
  into.was_watched = is_alike && (watch.id.site == id.site || watch.id.site == 0) &&
                     (watch.id.ordinal == id.ordinal || !is_damage);
  if (is_alike && is_damage) into.missed = why_missed(watch, found);
}

/// `present` is the stack of the access, or of the call in which the guard noticed.
[[gnu::noinline]] inline void fill_violation(const process_state& state, const evidence& found,
                                             const raw_stack& present, violation& into) {
  const block& it = found.it;
  into.kind = found.kind;
  into.block = it.user;
  into.size = it.size;
  into.alignment = it.alignment;
  into.offset = found.offset;
  into.damage = found.damage;
  into.when = found.when;
  into.access = found.access;
  into.signal = found.signal;
  into.made_by = it.api();
  into.released = found.claimed;
  into.is_under_checker = state.under_memcheck;
  const address site = site_of(state, it.stack());
  const bool is_access = is_at_access(found.when) || found.when == checkpoint::poison_fault;
  const bool was_freed = type_of(found.kind).target == watch_target::freed;
  const bool is_in_flight = found.kind == violation_kind::free_in_flight;
  into.call = found.call;
  into.is_warning = found.is_warning;
  into.is_in_pool = it.store == backing::pool;
  into.called.raw = calls_of(state, found.called_stack);
  (is_access                            ? into.accessed
   : is_in_flight                       ? into.freed
   : found.when == checkpoint::mpi_call ? into.called
                                        : into.found)
      .raw = present;
  into.allocated.raw = calls_of(state, it.stack());
  if (was_freed) into.freed.raw = calls_of(state, found.freed_stack, found.freed_at);
  into.closed = &state.closed;
  if (it.alignment != 0 && !is_at_access(found.when) && !state.under_memcheck && !into.is_in_pool)
    add_watch(state.watch, found, site, into);
}

inline void add_guard_to_job(const process_state& state, job_command& job) {
  job.has_guard = true;
  job.guards_heap = state.interposer != nullptr;
  job.settings.level = state.level;
  job.settings.keeps_going = state.keeps_going;
}

HOOKCHECK_DETAIL_COLD_GUARD_END
