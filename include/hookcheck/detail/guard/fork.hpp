// What a child of `fork` does with the state that it inherits. A child of `vfork` or `clone` may
// share that state with its parent, runs no fork handlers, and changes none of this.
#pragma once

#include "blocks/span_lists.hpp"
#include "state.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

template <class Visit>
void for_each_list_lock(process_state& state, Visit visit) {
  visit(state.pool.lock);
  for (std::size_t index = 0; index < smaller(load(state.thread_count), 64); ++index)
    visit(state.arenas[index].lock);
}

inline bool is_this_thread_forking(const process_state& state) {
  const thread_record* mine = load(state.forking) == 0 ? nullptr : find_own_record(state);
  return mine != nullptr && load(mine->is_forking);
}

inline bool has_hole(address begin, address end) {
  const address page = begin & ~(page_size() - 1);
  return !is_all_mapped(page, end - page);
}

/// Takes each slot that touches a hole out of use.
inline void lose_holes(process_state& state, span& home) {
  if (home.store != backing::slab) {
    home.is_spoiled = true;
    return change_state(block_in(home, 0), block_state::lost);
  }
  const address start = home.first() - shape_of(home.size_class).lead;
  home.is_spoiled = true;
  for (std::size_t slot = 0; slot < home.slots; ++slot) {
    if (!has_hole(start + slot * home.stride, start + (slot + 1) * home.stride)) continue;
    change_state(block_in(home, slot), block_state::lost);
    if ((home.free_bits()[slot / 64] >> slot % 64 & 1) != 0) take_slot(state, home, slot);
  }
}

/// RDMA libraries mark pages `MADV_DONTFORK`. The child lacks those, and may map others in their
/// place. Spans that were made in turn mostly lie side by side, and are asked about together.
/// Returns whether there are any.
inline bool find_holes(process_state& state) {
  bool has_any = false;
  for (span* first = state.pool.all; first != nullptr;) {
    address begin = first->begin;
    address end = first->end;
    span* behind = first->in_process.next;
    for (; behind != nullptr && behind->end + 64 >= begin && behind->begin <= end + 64;
         behind = behind->in_process.next) {
      begin = smaller(begin, behind->begin);
      end = larger(end, behind->end);
    }
    for (const bool is_whole = !has_hole(begin, end); !is_whole && first != behind;
         first = first->in_process.next) {
      if (has_hole(first->begin, first->end)) lose_holes(state, *first);
      has_any = true;
    }
    first = behind;
  }
  return has_any;
}

/// `MADV_WIPEONFORK` may have cleared the poison of a freed block.
inline void lose_freed_pages(process_state& state, const large_ring* ring) {
  if (ring == nullptr) return;
  for (std::size_t at = ring->removed; at != ring->added; ++at) {
    const block it = block_near(state, ring->entries[at % large_ring::slots].user);
    if (it.size + it.alignment >= page_size() && it.state() == block_state::quarantined)
      change_state(it, block_state::lost);
  }
}

/// Only the thread that called `fork` is left, under a new id.
[[gnu::noinline]] inline void recover_from_fork(process_state& state, bool is_certain = false) {
  if (!(is_certain || is_this_thread_forking(state)) || load(state.process) == process_id()) return;
  store(state.process, process_id());
  for (spin_lock* lock : {&state.lock, &state.report_lock, &state.watch.lock}) lock->unlock();
  for_each_list_lock(state, [](spin_lock& lock) { lock.unlock(); });
  if (state.signals != nullptr) {
    for (const int number : {SIGSEGV, SIGTRAP, SIGABRT})
      state.signals->chains[number].lock.unlock();
  }
  state.unwinding = state.forking = 0;
  state.is_exiting = state.watch.has_matched = state.failure.is_pending = false;
  if (state.tally.has_reported || state.tally.is_swept)
    std::memset(&state.tally, 0, sizeof state.tally);
  const bool has_holes = find_holes(state);
  for_each_record(state, [&](thread_record& each) {
    each.lock.unlock();
    each.stopped_by = nullptr;
    each.is_unwinding = each.is_forking = false;
    if (each.handle == ::pthread_self()) each.thread = thread_id();
    // Another thread may have been in the middle of changing its own.
    if (has_holes || each.handle != ::pthread_self()) {
      std::memset(each.cache.counts, 0, sizeof each.cache.counts);
      for (small_entry& entry : each.small.entries) entry.user = 0;
    }
    lose_freed_pages(state, &each.large);
    lose_freed_pages(state, each.watched);
  });
}

HOOKCHECK_DETAIL_COLD_GUARD_END
