// The fast path: small blocks with the least alignment, at depth `on`. A slot goes round
//
//   cache -> program -> quarantine -> cache
//
// and its slab is asked only when a bin is empty or full. Nothing here takes a lock or reports:
// whatever is unusual is left to the slow path, by returning null or false.
#pragma once

#include "../quarantine/small.hpp"
#include "counts.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Counts a block with those of its site and size. No address layout changes the index.
[[gnu::always_inline]] inline std::uint16_t next_ordinal(thread_record& mine, address site,
                                                         std::size_t size) {
  return mine.ordinals[(site + size) % least_page]++;
}

[[gnu::always_inline]] inline void* allocate_fast_path(thread_record* mine, std::size_t size,
                                                       heap_api from, address site) {
  if (__builtin_expect(mine == nullptr || size - 1 >= load(mine->fast_limit), 0)) return nullptr;
  const address stack = known_site(*mine->process, site);
  const std::size_t size_class = small_class_of(size);
  const std::size_t count = mine->cache.counts[size_class];
  if (__builtin_expect(stack >= stack_store::limit || count == 0, 0)) return nullptr;
  const free_slot taken = mine->cache.bins[size_class][count - 1];
  mine->cache.counts[size_class] = static_cast<unsigned char>(count - 1);
  const word canary = canary_of(taken.user);
  poke(taken.user - least_canary, canary);
  poke(taken.user + size, canary);
  poke(taken.user + last_canary_word(size), canary);
  store(*taken.cell, state_field.of(block_state::live) | api_field.of(from) |
                         stack_field.of(stack) | size_field.of(size) |
                         ordinal_field.of(next_ordinal(*mine, site, size)));
  void* const memory = count_allocation(*mine, size, pointer_at<void>(taken.user));
  if (memory == nullptr) __builtin_unreachable();
  return memory;
}

/// A live block of the fast path that is whole.
struct small_block {
  address user;
  record* cell;
  record seen;

  std::size_t size() const { return size_field.in(seen); }
};

/// Whether `it.user` is such a block, and from `from`. If so, fills in the rest.
[[gnu::always_inline]] inline bool is_sound_small(const thread_record& mine, heap_api from,
                                                  small_block& it) {
  __builtin_prefetch(pointer_at<void>(it.user - least_canary));
  const address entry = mine.process->spans.entry_for(it.user, page_map::usual_shift);
  __builtin_prefetch(pointer_at<void>(it.user + page_map::capacity_in(entry)));
  span* slab = page_map::span_in(entry);
  if (__builtin_expect(slab == nullptr, 0)) return false;
  const address offset = it.user + slab->minus_first;
  const std::size_t slot = offset * slab->reciprocal >> 32;
  if (__builtin_expect(slot >= slab->slots || slot * slab->stride != offset, 0)) return false;
  it.cell = slab->records() + slot;
  it.seen = load(*it.cell);
  constexpr record checked = scope_field.of(1) - 1;
  return __builtin_expect(
      (it.seen & checked) == (state_field.of(block_state::live) | api_field.of(from)) &&
          has_small_canaries(it.user, it.size()),
      1);
}

[[gnu::noinline]] inline void pass_bytes_on_and_evict(thread_record& mine, address user,
                                                      record* cell, address freed_at,
                                                      std::size_t size) noexcept {
  pass_bytes_on(mine);
  if (user != 0) evict_small(mine, {user, cell, freed_at, size});
}

/// The oldest block leaves as this one comes. That work is done while the processor waits for this
/// one's canaries, and so costs next to nothing.
[[gnu::always_inline]] inline void quarantine_small(thread_record& mine, const small_block& it,
                                                    address site) {
  fill_ends(it.user, it.size(), poison);
  store(*it.cell, it.seen | state_field.of(block_state::quarantined));
  const std::size_t added = __atomic_load_n(&mine.small.added, __ATOMIC_RELAXED);
  store(mine.small.added, added + 1);
  small_entry& place = mine.small.entries[added % small_ring::slots];
  const small_entry oldest = place;
  place = {it.user, it.cell, site, it.size()};
  if (__builtin_expect(note_release(mine, it.size()), 0))
    return pass_bytes_on_and_evict(mine, oldest.user, oldest.cell, oldest.freed_at, oldest.size);
  if (__builtin_expect(oldest.user != 0, 1)) evict_small(mine, oldest);
}
static_assert(state_in(state_field.of(block_state::live) |
                       state_field.of(block_state::quarantined)) == block_state::quarantined);

[[gnu::always_inline]] inline bool release_fast_path(thread_record* mine, address user,
                                                     release_call claimed, address site) {
  small_block it{user, nullptr, 0};
  if (mine == nullptr || !is_sound_small(*mine, claimed.from, it) ||
      __builtin_expect((claimed.size != not_given && claimed.size != it.size()) ||
                           (claimed.alignment != not_given && claimed.alignment > least_alignment),
                       0))
    return false;
  quarantine_small(*mine, it, site);
  return true;
}

[[gnu::always_inline]] inline void* resize_fast_path(thread_record* mine, address user,
                                                     std::size_t size, heap_api from,
                                                     address site) {
  small_block it{user, nullptr, 0};
  void* moved = mine != nullptr && is_sound_small(*mine, from, it)
                    ? allocate_fast_path(mine, size, from, site)
                    : nullptr;
  if (moved == nullptr) return nullptr;
  // Hidden from the compiler, which would copy a length that it knows to be small in a slower way.
  std::size_t kept = smaller(size, it.size());
  __asm__("" : "+r"(kept));
  std::memcpy(moved, pointer_at<void>(user), kept);
  quarantine_small(*mine, it, site);
  return moved;
}

HOOKCHECK_DETAIL_GUARD_END
