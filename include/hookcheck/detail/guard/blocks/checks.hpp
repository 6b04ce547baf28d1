// Whether a block is as the guard left it, and finding a block from an address.
#pragma once

#include "../../sys/readable.hpp"
#include "../state.hpp"
#include "annotations.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// What the header says, which is true only if `has_valid_header`.
[[gnu::noinline]] inline block read_header(const process_state& state, address user) {
  return state.shadow.is_compact(user) ? read_compact(user) : read_wide(user);
}

inline bool can_read_word(address where) {
  return can_read_byte(where) && can_read_byte(where + sizeof(word) - 1);
}

/// Either canary vouches for a compact header.
[[gnu::noinline]] inline bool has_valid_header(const block& it) {
  if (it.form != layout::compact) return has_valid_checksum(it.user);
  return peek(it.user - canary_size) == it.canary ||
         (can_read_word(it.user + it.size) && peek(it.user + it.size) == it.canary);
}

inline block unknown_block(address user) {
  block it{};
  it.user = user;
  return it;
}

/// The block, or an unknown one if its header is damaged.
[[gnu::noinline]] inline block valid_block(const process_state& state, address user) {
  const block it = read_header(state, user);
  return has_valid_header(it) ? it : unknown_block(user);
}

/// `mprotect` and `madvise` round a length up, so on such a block they take the rear canary along.
inline bool shares_last_page(const block& it) {
  return it.alignment >= least_page && it.user % page_size() == 0 && it.size % page_size() != 0;
}

/// Asked about in place of the canary, which Memcheck would then take for part of the block.
inline address last_page_of(const block& it) { return (it.user + it.size) & ~(page_size() - 1); }

[[gnu::noinline]] inline bool has_whole_guards(const block& it) {
  return peek(it.user - canary_size) == it.canary && has_valid_header(it) &&
         ((shares_last_page(it) && !can_read_byte(last_page_of(it))) ||
          is_filled(it.user + it.size, tail_of(it), it.canary));
}

/// Whether all of a freed block is poisoned, or only its ends.
inline bool poisons_all(const process_state& state, const block& it) {
  return state.level == depth::thorough && it.size <= std::size_t{1} << 20;
}

[[gnu::noinline]] inline bool is_untouched(const process_state& state, const block& it) {
  bool answer =
      has_whole_guards(it) && (poisons_all(state, it) ? is_filled(it.user, it.size, poison)
                                                      : has_poisoned_ends(it.user, it.size));
  // Memcheck calls a word undefined that is only partly accessible.
  if (state.under_memcheck) annotate::mark_defined(&answer, sizeof answer);
  return answer;
}

/// The size holds even if the header has been overwritten since.
[[gnu::noinline, gnu::cold]] inline large_entry entry_of(const process_state& state,
                                                         const small_entry& entry) {
  block it = valid_block(state, entry.user);
  if (it.alignment == 0) {
    const word rear = peek(entry.user + entry.size);
    it.canary = could_be_canary(rear) ? rear : peek(entry.user - canary_size);
    if (!could_be_canary(it.canary)) it.canary = wide_canary(entry.user);
  }
  it.size = entry.size;
  it.alignment = least_alignment;
  return {it, entry.freed_at, 0};
}

/// The quarantined block that `matches`, or one whose `user` is 0. The world must be stopped.
template <class Match>
large_entry find_in_quarantine(const process_state& state, Match matches) {
  large_entry found{};
  for_each_record(state, [&](const thread_record& each) {
    for (const large_ring* ring : {&each.large, &each.watched}) {
      for (std::size_t at = ring->removed; at != ring->added; ++at) {
        if (matches(ring->entries[at % large_ring::slots].it))
          found = ring->entries[at % large_ring::slots];
      }
    }
    const std::size_t end = load(each.small.added);
    for (std::size_t at = each.small.removed; at != end; ++at) {
      const small_entry& entry = each.small.entries[at % small_ring::slots];
      if (matches(unknown_block(entry.user))) found = entry_of(state, entry);
    }
  });
  return found;
}

/// All that is known of a block in the shadow map. The world must be stopped.
[[gnu::noinline, gnu::cold]] inline large_entry find_block(const process_state& state,
                                                           address user) {
  const block_state now = state.shadow.state_of(user);
  if (!is_live(now)) {
    const large_entry entry =
        find_in_quarantine(state, [=](const block& it) { return it.user == user; });
    if (entry.it.user != 0) return entry;
  }
  const bool is_readable =
      is_held(now) && now != block_state::unreadable && can_read_byte(user - canary_size);
  return {is_readable ? valid_block(state, user) : unknown_block(user), 0, 0};
}

/// How far before an address the block that holds it can begin.
inline std::size_t reach_of(const process_state& state) {
  return load(state.largest_size) + 3 * page_size();
}

/// The guarded block whose memory holds `where`, or one whose `user` is 0. The world must be
/// stopped.
[[gnu::noinline, gnu::cold]] inline large_entry block_around(const process_state& state,
                                                             address where) {
  for (const address from : {where + checked_header_size, where + compact_header_size, where}) {
    const address user = state.shadow.previous_block(from, reach_of(state));
    if (user == 0) break;
    const large_entry entry = find_block(state, user);
    const block& it = entry.it;
    if (it.alignment != 0 && where >= user - checked_header_of(it) &&
        where < user + it.size + tail_of(it))
      return entry;
  }
  return {};
}

HOOKCHECK_DETAIL_GUARD_END
