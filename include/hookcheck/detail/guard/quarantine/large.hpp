// The quarantine for all blocks that the fast path does not take.
#pragma once

#include "../blocks/spare_arrays.hpp"
#include "../watch/sites.hpp"
#include "small.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// For the quarantines of all threads together.
inline constexpr std::size_t process_quarantine_weight = resident_size;

struct quarantine_limit {
  std::size_t blocks;
  std::size_t weight;
};

inline constexpr quarantine_limit watched_limit{large_ring::slots - 64, std::size_t{128} << 20};

inline quarantine_limit limit_of(const process_state& state) {
  if (state.level == depth::thorough || state.under_memcheck)
    return {large_ring::slots - 64, std::size_t{16} << 20};
  return {64, std::size_t{1} << 20};
}

/// Its bytes. Closed zones are scarce, and weigh more.
inline std::uint32_t weight_of(const block& it) {
  const std::size_t scarcity = it.store == backing::closed_zones ? 16384 : 0;
  return static_cast<std::uint32_t>(smaller(it.size + it.alignment + scarcity, resident_size));
}

/// Takes the oldest block out of a ring whose lock is held.
inline large_entry take_oldest(large_ring& ring) {
  large_entry& oldest = ring.entries[ring.removed % large_ring::slots];
  const large_entry entry = oldest;
  store(ring.removed, ring.removed + 1);
  store(ring.weight, ring.weight - entry.weight);
  oldest.user = 0;  // a leak checker would take it for a pointer to the next block there
  return entry;
}

/// Whether the block is fit to leave its quarantine. It is then released, and holds neither poison
/// nor canaries, except the word by which `looks_released` knows it.
inline bool release_if_untouched(const process_state& state, const block& it) {
  const private_access access;
  const bool is_open = it.state() == block_state::quarantined;
  if (is_open ? !is_untouched(state, it) : it.state() != block_state::unreadable) return false;
  change_state(it, block_state::released);
  if (!is_open) return true;
  write_poison(state, it, 0);
  fill(it.user - it.lead, it.lead - smaller(it.lead, least_canary), 0);
  fill(it.end(), it.tail, 0);
  return true;
}

/// Lets the oldest blocks go until the rest is within `limit`, or only `spared` are left. Only the
/// owner `keeps_arrays` for later.
[[gnu::noinline]] inline void evict_large(thread_record& holder, large_ring& ring,
                                          quarantine_limit limit, std::size_t spared,
                                          bool keeps_arrays) {
  process_state& state = *holder.process;
  const std::size_t added = load(ring.added);  // what hooks free meanwhile can wait
  const auto is_within = [&] {
    const std::size_t count = added - smaller(added, load(ring.removed));
    return count <= spared || (count <= limit.blocks && load(ring.weight) <= limit.weight);
  };
  while (!is_within()) {
    large_entry entry{};
    block it{};
    bool leaves = false;
    {
      const lock_guard quarantine{state, holder.lock};
      if (is_within()) return;
      entry = take_oldest(ring);
      it = block_near(state, entry.user);
      leaves = release_if_untouched(state, it);
    }
    if (!leaves) {
      report_held(state, entry.user, site_of(state, entry.freed_stack), entry.freed_stack);
    } else if (it.store == backing::zones && keeps_arrays) {
      keep_spare(holder, *it.home);
    } else if (it.store != backing::heap || !is_too_late(state)) {
      give_back(state, it, true);
    }
  }
}

/// If all threads together hold too much, each is cut to an equal share. Ours keeps its newest.
[[gnu::noinline]] inline void limit_all_quarantines(thread_record& mine) {
  const process_state& state = *mine.process;
  mine.weight_since_census = 0;
  std::size_t total = 0;
  std::size_t holders = 0;
  for_each_record(state, [&](const thread_record& each) {
    const std::size_t weight = load(each.large.weight);
    total += weight;
    holders += weight == 0 ? 0 : 1;
  });
  if (total <= process_quarantine_weight || holders == 0) return;
  const quarantine_limit share{large_ring::slots, process_quarantine_weight / holders};
  for_each_record(state, [&](thread_record& each) {
    evict_large(each, each.large, share, &each == &mine ? 1 : 0, &each == &mine);
  });
}

inline void drop_inner_pages(const block& it) {
  const address begin = round_up(it.user + poisoned_end, page_size());
  const address end = (it.end() - poisoned_end) & ~(page_size() - 1);
  discard_pages(begin, end - begin);
  it.home->is_spoiled = true;
}

/// The program may have closed a page that lies wholly within its block, or unmapped it. Between
/// zones they are all opened again, since the next array there must have them.
inline bool can_poison(const process_state& state, const block& it) {
  if (has_zones(it.store))
    return protect_pages(it.home->open_begin, open_size(*it.home), read_and_write);
  if (it.size < least_page && !shares_last_page(it)) return true;
  const private_access access;
  if (shares_last_page(it) && !can_write_byte(last_page_of(it))) return false;
  const std::size_t page = page_size();
  const address first = round_up(it.user, page);
  const address last = (it.end() & ~(page - 1)) - page;
  if (first > last) return true;
  for (address inner = first; poisons_all(state, it) && inner <= last; inner += page) {
    if (!can_write_byte(inner)) return false;
  }
  return (first >= it.user + poisoned_end || can_write_byte(first)) &&
         (last + page <= it.end() - poisoned_end || can_write_byte(last));
}

/// False if the block can be neither closed nor poisoned.
inline bool add_large(thread_record& mine, large_ring& ring, const block& it, stack_id freed) {
  process_state& state = *mine.process;
  const bool closes = it.store == backing::closed_zones;
  if (!closes && !can_poison(state, it)) return false;
  if (it.size > resident_size) drop_inner_pages(it);
  const lock_guard quarantine{state, mine.lock};
  if (closes) {
    // Marked before it is closed: the child of a `fork` may see the one without the other.
    change_state(it, block_state::unreadable);
    if (!protect_pages(it.home->open_begin, open_size(*it.home))) return false;
  } else {
    const private_access access;
    write_poison(state, it, poison);
    change_state(it, block_state::quarantined);
  }
  ring.entries[ring.added % large_ring::slots] = {it.user, freed, weight_of(it)};
  store(ring.weight, ring.weight + weight_of(it));
  store(ring.added, ring.added + 1);
  return true;
}

inline bool is_watched_for_stale_use(process_state& state, const block& it) {
  return it.store == backing::closed_zones && state.watch.id.target == watch_target::freed &&
         match_of(state.watch, site_of(state, it.stack()), it.size, ordinal_field.in(it.seen)) >=
             watch_match::size;
}

/// The newest block stays however large it is, until the thread next frees such a block or asks for
/// one. So it is watched, and yet its memory is back in time to be used again.
inline void quarantine_large(thread_record& mine, const block& it, stack_id freed) {
  process_state& state = *mine.process;
  const reentrancy_guard call{mine};
  const bool is_watched =
      is_watched_for_stale_use(state, it) && map_once(mine.watched, sizeof(large_ring)) != nullptr;
  large_ring& ring = is_watched ? *mine.watched : mine.large;
  const bool is_in_the_way =
      it.size > resident_size && load(state.zones.address_limit) != unlimited && !is_watched;
  if (ring.added - load(ring.removed) == large_ring::slots || is_in_the_way ||
      (it.store == backing::heap && is_too_late(state))) {
    skip_quarantine(state, it);
  } else if (!add_large(mine, ring, it, freed)) {
    // The allocator may know what to do with such pages. Others may have filled a hole in ours.
    it.store == backing::heap ? skip_quarantine(state, it) : change_state(it, block_state::lost);
  }
  if (call.is_nested()) return;
  evict_large(mine, ring, is_watched ? watched_limit : limit_of(state), 1, true);
  mine.weight_since_census += weight_of(it);
  if (mine.weight_since_census >= 256 << 10) limit_all_quarantines(mine);
}

HOOKCHECK_DETAIL_GUARD_END
