// Using an array's pages again. Fresh ones cost a fault each, which a loop with automatic arrays or
// temporaries would pay at every turn.
#pragma once

#include "zones.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Beyond this size glibc never keeps a freed block resident, and nor does the guard.
inline constexpr std::size_t resident_size = std::size_t{32} << 20;

// A place that makes arrays is charged some forty times what its zones cost, and may be this far
// in debt. So they take a few hundredths of its time at most.
inline constexpr long most_debt = 100000;  // microseconds
inline constexpr long system_call_charge = 100;

inline long& debt_of(process_state& state, stack_id place) {
  return state.zones.busy_until[place % 256];
}

/// Asking the time has its price too, so the answer yes is given a few times more.
inline bool is_churning(thread_record& mine, stack_id place) {
  spare_arrays& spare = mine.spare;
  if (place != 0 && place == spare.churning_place && ++spare.answers % 16 != 0) return true;
  const long until = load(debt_of(*mine.process, place));
  const bool answer = until != 0 && until - microseconds_now() > most_debt;
  if (answer || place == spare.churning_place) spare.churning_place = answer ? place : 0;
  return answer;
}

inline void charge(process_state& state, stack_id place, long microseconds) {
  const long now = microseconds_now();
  const long debt = load(debt_of(state, place)) - now;
  const long sum = (debt < 0 ? 0 : debt) + microseconds;
  store(debt_of(state, place), now + (sum < 2 * most_debt ? sum : 2 * most_debt));
}

/// Pages that can never be used again are charged too, where glibc would have kept them.
inline void give_up_array(process_state& state, span& it) {
  const bool is_wasted = it.is_spoiled && it.size <= resident_size;
  charge(state, block_in(it, 0).stack(),
         system_call_charge + (is_wasted ? static_cast<long>(it.size / 1024) : 0));
  unmap_array(state, it);
}

inline word size_bit(std::size_t size) { return word{1} << (63 - __builtin_clzl(size | 1)); }

/// The record's lock must be held.
inline span* remove_spare(thread_record& holder, std::size_t index) {
  spare_arrays& spare = holder.spare;
  span* const taken = spare.oldest_first[index];
  const std::size_t count = spare.count;
  store(spare.count, index);  // first, since the child of a `fork` may see it half done
  for (; index + 1 < count; ++index) spare.oldest_first[index] = spare.oldest_first[index + 1];
  store(spare.count, count - 1);
  store(spare.bytes, spare.bytes - taken->touched);
  __atomic_fetch_sub(&holder.process->zones.spare_bytes, taken->touched, __ATOMIC_RELAXED);
  return taken;
}

/// Unmaps the oldest until the rest is within `bytes`, and there is room for one more.
[[gnu::noinline]] inline void trim_spares(thread_record& holder, std::size_t bytes) {
  spare_arrays& spare = holder.spare;
  while (load(spare.bytes) > bytes || load(spare.count) == spare_arrays::most) {
    span* oldest = nullptr;
    {
      const lock_guard held{*holder.process, holder.lock};
      if (spare.count == 0) return;
      oldest = remove_spare(holder, 0);
      store(spare.unmapped_sizes, spare.unmapped_sizes | size_bit(oldest->size));
    }
    give_up_array(*holder.process, *oldest);
  }
}

/// All threads together keep no more than the program has ever had at once, or than one may.
inline void trim_other_threads(thread_record& mine) {
  process_state& state = *mine.process;
  const std::size_t most =
      larger(2 * resident_size, static_cast<std::size_t>(load(state.peak_bytes)));
  if (load(state.zones.spare_bytes) <= most) return;
  for_each_record(state, [&](thread_record& each) {
    if (&each != &mine && load(state.zones.spare_bytes) > most) trim_spares(each, 0);
  });
}

/// A program may count on glibc to unmap a block, and with it a file that it has laid over the
/// pages, or its advice on them. Like glibc, the guard then keeps the later blocks of that size.
inline void unmap_as_glibc_does(process_state& state, span& it) {
  zone_budget& zones = state.zones;
  if (!load(zones.is_threshold_fixed) && it.size <= resident_size)
    store(zones.mmap_threshold,
          larger(load(zones.mmap_threshold), round_up(it.size + 1, page_size())));
  it.is_spoiled = false;  // so no place is charged for its pages
  give_up_array(state, it);
}

/// For an array that its own thread has released.
inline void keep_spare(thread_record& mine, span& it) {
  if (it.is_own_mapping) return unmap_as_glibc_does(*mine.process, it);
  if (it.is_spoiled || it.touched > resident_size || mine.has_ended)
    return give_up_array(*mine.process, it);
  trim_spares(mine, 2 * resident_size - it.touched);
  __atomic_fetch_add(&mine.process->zones.spare_bytes, it.touched, __ATOMIC_RELAXED);
  trim_other_threads(mine);
  const lock_guard held{*mine.process, mine.lock};
  mine.spare.oldest_first[mine.spare.count] = &it;
  store(mine.spare.count, mine.spare.count + 1);
  store(mine.spare.bytes, mine.spare.bytes + it.touched);
}

/// The spare arrays make way for fresh memory, so that they raise the program's peak by no more
/// than `allowance`.
inline void make_way_for(thread_record& mine, std::size_t size, std::size_t allowance) {
  const long below_peak = load(mine.process->peak_bytes) - load(mine.process->live_bytes);
  const auto room = static_cast<std::size_t>(below_peak < 0 ? 0 : below_peak);
  trim_spares(mine, room - smaller(room, size) + allowance);
}

/// A thread that keeps asking for sizes that it has given up may keep more and more of them.
inline void make_way_for_array(thread_record& mine, std::size_t size) {
  spare_arrays& spare = mine.spare;
  if ((load(spare.unmapped_sizes) & size_bit(size)) != 0)
    spare.allowance = larger(spare.allowance, smaller(spare.allowance + size / 2, 4 * size));
  make_way_for(mine, size, spare.allowance);
}

/// The allocator would have cut small blocks from a freed array.
inline void make_way_for_slab(thread_record& mine) {
  mine.spare.allowance -= smaller(mine.spare.allowance, least_array);
  make_way_for(mine, least_array, mine.spare.allowance);
}

inline bool may_serve(const span& spare, std::size_t size, std::size_t pages) {
  const bool has_room =
      spare.open_end - spare.begin >= pages + size && spare.end - spare.open_end >= size;
  const std::size_t most_waste = larger(pages / 2, smaller(pages, 1 << 20));
  return spare.touched <= pages + most_waste && (has_room || open_size(spare) == pages);
}

/// The one whose open pages are nearest to what is needed, or null. Of those that are too small,
/// none is taken while `is_hurried` unless there is no other.
inline span* take_nearest_spare(thread_record& mine, std::size_t size, std::size_t pages,
                                std::size_t alignment, bool is_hurried) {
  const lock_guard held{*mine.process, mine.lock};
  std::size_t best = spare_arrays::most;
  std::size_t least_distance = ~std::size_t{0};
  for (std::size_t index = mine.spare.count; index-- != 0 && least_distance != 0;) {
    const span& each = *mine.spare.oldest_first[index];
    const std::size_t open = open_size(each);
    const std::size_t distance = open >= pages ? open - pages : pages - (is_hurried ? 0 : open);
    if (distance >= least_distance || !may_serve(each, size, pages) ||
        ((each.open_end - pages) & (alignment - 1)) != 0)
      continue;
    best = index;
    least_distance = distance;
  }
  return best == spare_arrays::most ? nullptr : remove_spare(mine, best);
}

/// A spare array with the block at its rear zone, or null. Its front zone is moved up to the block,
/// unless it `is_hurried`.
[[gnu::noinline]] inline span* reuse_spare(thread_record& mine, std::size_t size,
                                           std::size_t alignment, stack_id place, bool is_hurried) {
  process_state& state = *mine.process;
  if (load(mine.spare.count) == 0) return nullptr;
  const std::size_t pages = round_up(size + least_canary, page_size());
  span* it = take_nearest_spare(mine, size, pages, alignment, is_hurried);
  if (it == nullptr) return nullptr;
  const address old_begin = it->open_begin;
  const address begin = it->open_end - pages;
  const bool moves_zone = begin < old_begin || (begin > old_begin && !is_hurried);
  if (moves_zone) charge(state, place, system_call_charge);
  if (state_in(load(*it->records())) == block_state::lost) return nullptr;
  if (moves_zone && !(begin < old_begin ? protect_pages(begin, old_begin - begin, read_and_write)
                                        : protect_pages(old_begin, begin - old_begin, PROT_READ))) {
    unmap_array(state, *it);
    return nullptr;
  }
  it->alignment = alignment;
  it->small_steps = 0;
  it->is_own_mapping = size >= load(state.zones.mmap_threshold);
  set_block(*it, (it->open_end - least_canary - size) & ~(alignment - 1), size);
  if (moves_zone) fit_pages_to_block(*it);
  return it;
}

HOOKCHECK_DETAIL_GUARD_END
