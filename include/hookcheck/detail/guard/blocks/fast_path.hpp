// The fast path: small blocks with the least alignment, at depth `on`. A block goes round
//
//   cache -> program -> quarantine -> cache
//
// and the underlying allocator is called only when a bin is empty or full. Nothing here takes a
// lock or reports: whatever is unusual is left to the slow path, by returning null or false.
#pragma once

#include "../quarantine/small.hpp"
#include "counts.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

// `from` is a constant wherever these are inlined, so one layout's code is left.

constexpr bool is_compact(heap_api from) { return from != heap_api::wrapper; }

constexpr std::size_t bin_of(std::size_t size, heap_api from) {
  return (size + 15) / 16 + (is_compact(from) ? 0 : block_cache::sizes);
}

/// A free waits for the header, and only then knows where the rear canary is. So a compact block's
/// shadow byte says which of the next eight cache lines that is in, and both are fetched at once.
constexpr shadow_byte line_hint(address user, std::size_t size) {
  return static_cast<shadow_byte>((smaller(larger((user % 64 + size) / 64, 1), 8) - 1) << 5);
}
constexpr address hinted_line(address user, shadow_byte shadow) {
  return user + 64 + (address{shadow} >> 5) * 64;
}

/// Counts a block with those of its site and size. No address layout changes the index.
[[gnu::always_inline]] inline std::uint16_t next_ordinal(thread_record& mine, address site,
                                                         std::size_t size) {
  return mine.ordinals[(site + size) % least_page]++;
}

/// Its `user` is 0 if there is none.
[[gnu::noinline]] inline cached_block fresh_block(process_state& state, std::size_t size,
                                                  std::size_t header_size) {
  void* base = state.underlying.malloc(header_size + round_up(size, 16) + canary_size);
  const address user = address_of(base) + header_size;
  shadow_byte* shadow = state.shadow.find(user);
  if (__builtin_expect(shadow == nullptr, 0) && base != nullptr)
    shadow = state.shadow.find_or_add(user);
  if (__builtin_expect(base != nullptr && shadow != nullptr, 1)) return {user, shadow};
  state.underlying.free(base);
  return {};
}

[[gnu::always_inline]] inline cached_block take_small(thread_record& mine, std::size_t size,
                                                      heap_api from) {
  cached_block taken{};
  // Another thread may empty the cache: see `keep_owner_out`.
  __atomic_store_n(&mine.is_taking_cached, true, __ATOMIC_RELAXED);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  const bool is_small = size < load(mine.fast_limit);
  if (__builtin_expect(is_small, 1)) {
    unsigned char& count = mine.cache.counts[bin_of(size, from)];
    if (__builtin_expect(count != 0, 1)) taken = mine.cache.bins[bin_of(size, from)][--count];
  }
  store(mine.is_taking_cached, false);
  if (__builtin_expect(taken.user != 0, 1) || !is_small) return taken;
  return fresh_block(*mine.process, size,
                     is_compact(from) ? compact_header_size : wide_header_size);
}

[[gnu::always_inline]] inline void* allocate_fast_path(thread_record* mine, std::size_t size,
                                                       heap_api from, address site) {
  if (__builtin_expect(mine == nullptr || site % least_page == mine->watched_site, 0))
    return nullptr;
  const cached_block taken = take_small(*mine, size, from);
  const address user = taken.user;
  if (__builtin_expect(user == 0, 0)) return nullptr;
  const std::uint16_t ordinal = next_ordinal(*mine, site, size);
  word canary = 0;
  if (is_compact(from)) {
    const word header = compact_header(site, ordinal, size, from);
    poke(user - compact_header_size, header);
    canary = compact_canary(user, header);
  } else {
    write_wide_header(user, site, pack_size(size, from, layout::wide_of_fast_path),
                      wide_header_size, {ordinal, 0, 0, 0, 0});
    canary = wide_canary(user);
  }
  poke(user - canary_size, canary);
  poke(user + size, canary);
  const shadow_byte live = shadow_for(user, block_state::live, is_compact(from));
  store(*taken.shadow,
        is_compact(from) ? static_cast<shadow_byte>(live | line_hint(user, size)) : live);
  count_allocation(*mine, size);
  return pointer_at<void>(user);
}

/// Whether `user` is a live block of the fast path, from `from`, and whole. If so, fills `entry`.
[[gnu::always_inline]] inline bool is_sound_small(thread_record& mine, address user, heap_api from,
                                                  small_entry& entry) {
  __builtin_prefetch(pointer_at<void>(user - compact_header_size));
  shadow_byte* shadow = mine.leaves.find(mine.process->shadow, user);
  if (__builtin_expect(shadow == nullptr, 0)) return false;
  const shadow_byte seen = load(*shadow);
  if (__builtin_expect((seen & own_bits) != shadow_for(user, block_state::live, is_compact(from)),
                       0))
    return false;
  __builtin_prefetch(pointer_at<void>(hinted_line(user, seen)));
  std::size_t size = 0;
  word canary = 0;
  if (is_compact(from)) {
    const word header = peek(user - compact_header_size);
    if (__builtin_expect(compact_api(header) != from, 0)) return false;
    size = compact_size(header);
    canary = compact_canary(user, header);
  } else {
    size = peek(user - 24) - pack_size(0, from, layout::wide_of_fast_path);
    if (__builtin_expect(size >= small_limit || !has_valid_checksum(user), 0)) return false;
    canary = wide_canary(user);
  }
  entry = {user, shadow, 0, static_cast<std::uint32_t>(size),
           static_cast<std::uint32_t>(bin_of(size, from))};
  // The size is not to be trusted before the front canary is.
  return __builtin_expect(peek(user - canary_size) == canary && peek(user + size) == canary, 1);
}

[[gnu::noinline]] inline void tidy_up(thread_record& mine) {
  if (load(mine.pending_bytes) < -most_pending_bytes) pass_bytes_on(mine);
  trim_small(mine);
}

/// The one call comes last, so that nothing need be kept in registers.
[[gnu::always_inline]] inline void quarantine_small(thread_record& mine, small_entry entry,
                                                    heap_api from, address site) {
  const std::size_t added = __atomic_load_n(&mine.small.added, __ATOMIC_RELAXED);
  entry.freed_at = site;
  mine.small.entries[added % small_ring::slots] = entry;
  poison_ends(entry.user, entry.size);
  store(*entry.shadow, shadow_for(entry.user, block_state::quarantined, is_compact(from)));
  store(mine.small.added, added + 1);
  const bool has_many_bytes = note_release(mine, entry.size);
  if (__builtin_expect(added + 1 - load(mine.small.removed) >= small_ring::limit || has_many_bytes,
                       0))
    tidy_up(mine);
}

[[gnu::always_inline]] inline bool release_fast_path(thread_record* mine, address user,
                                                     release_call claimed, address site) {
  small_entry entry{};
  if (mine == nullptr || !is_sound_small(*mine, user, claimed.from, entry) ||
      __builtin_expect((claimed.size != not_given && claimed.size != entry.size) ||
                           (claimed.alignment != not_given && claimed.alignment > least_alignment),
                       0))
    return false;
  quarantine_small(*mine, entry, claimed.from, site);
  return true;
}

[[gnu::always_inline]] inline void* resize_fast_path(thread_record* mine, address user,
                                                     std::size_t size, heap_api from,
                                                     address site) {
  small_entry entry{};
  void* moved = mine != nullptr && is_sound_small(*mine, user, from, entry)
                    ? allocate_fast_path(mine, size, from, site)
                    : nullptr;
  if (moved == nullptr) return nullptr;
  // Hidden from the compiler, which would copy a length that it knows to be small in a slower way.
  std::size_t kept = smaller(size, entry.size);
  __asm__("" : "+r"(kept));
  std::memcpy(moved, pointer_at<void>(user), kept);
  quarantine_small(*mine, entry, from, site);
  return moved;
}

HOOKCHECK_DETAIL_GUARD_END
