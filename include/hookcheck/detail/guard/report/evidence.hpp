// Examining a block, and recording what is wrong with it.
#pragma once

#include "../../sys/readable.hpp"
#include "../blocks/annotations.hpp"
#include "../state.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

using guard::violation_kind;

/// What the guard was doing when it noticed.
enum class occasion : unsigned char { release, resize, eviction, verify, exit, access };

inline constexpr std::size_t not_given = ~std::size_t{0};

/// What a releasing call says about its block.
struct claim {
  origin from;
  std::size_t size = not_given;
  std::size_t alignment = not_given;
};

struct evidence {
  violation_kind kind = violation_kind::invalid_free;
  block it = {};  ///< its `alignment` is 0 if only `user` is known
  std::ptrdiff_t offset = 0;
  std::size_t damaged = 0;
  unsigned char bytes[8] = {};  ///< the first of the damaged ones
  bool may_go_on = false;       ///< the damage reaches the last byte that is watched
  address freed_at = 0;
  occasion when = occasion::release;
  address found_at = 0;
  claim claimed = {origin::wrapper};
};

[[gnu::noinline]] inline evidence evidence_of(violation_kind kind, const block& it, address where) {
  evidence found;
  found.kind = kind;
  found.it = it;
  found.offset = static_cast<std::ptrdiff_t>(where - it.user);
  return found;
}

inline block unknown_block(address user) {
  block it{};
  it.user = user;
  return it;
}

/// Adds the bytes that differ from `pattern` to `found`, and says whether there were any.
[[gnu::noinline, gnu::cold]] inline bool note_damage(evidence& found, address begin,
                                                     std::size_t size, word pattern) {
  if (is_filled(begin, size, pattern)) return false;
  for (std::size_t at = 0; at < size; ++at) {
    const unsigned char byte = peek_byte(begin + at);
    if (byte == byte_of(pattern, at)) continue;
    if (found.damaged == 0) found.offset = static_cast<std::ptrdiff_t>(begin + at - found.it.user);
    if (found.damaged < sizeof found.bytes) found.bytes[found.damaged] = byte;
    ++found.damaged;
  }
  return true;
}

/// `mprotect` and `madvise` round a length up, so on such a block they take the rear canary along.
inline bool shares_last_page(const block& it) {
  return it.alignment >= small_size && it.user % page_size() == 0 && it.size % page_size() != 0;
}

[[gnu::noinline]] inline bool has_whole_guards(const block& it) {
  const word canary = canary_for(it.user);
  return has_valid_checksum(it.user) && peek(it.user - canary_size) == canary &&
         ((shares_last_page(it) && !can_read_byte(it.user + it.size)) ||
          is_filled(it.user + it.size, tail_of(it), canary));
}

/// The size and site in a broken header are still believed if the rear canary is where they say.
[[gnu::noinline, gnu::cold]] inline block salvage_header(address user) {
  const block it = read_header(user);
  const address end = user + it.size;
  const std::size_t tail = tail_of(it);
  const bool fits = it.alignment >= least_alignment && user % it.alignment == 0 &&
                    can_read_byte(end + tail - 1) && (tail == 0 || can_read_byte(end)) &&
                    is_filled(end, tail, canary_for(user));
  return fits ? it : unknown_block(user);
}

[[gnu::noinline, gnu::cold]] inline evidence overflow_of(const block& it) {
  evidence found = evidence_of(violation_kind::overflow, it, it.user + it.size);
  const word canary = canary_for(it.user);
  const std::size_t tail = tail_of(it);
  found.may_go_on = note_damage(found, it.user + it.size, tail, canary) &&
                    peek_byte(it.user + it.size + tail - 1) != byte_of(canary, tail - 1);
  return found;
}

/// For a live block whose guards are not whole.
[[gnu::noinline, gnu::cold]] inline evidence damage_to_guards(address user) {
  const bool is_valid = has_valid_checksum(user);
  const block it = is_valid ? read_header(user) : salvage_header(user);
  evidence found = evidence_of(violation_kind::underflow, it, user - header_size);
  if (!note_damage(found, user - canary_size, canary_size, canary_for(user)) && is_valid)
    return overflow_of(it);
  found.may_go_on = !is_valid;
  return found;
}

/// Whether all of a freed block is poisoned, or only its ends.
inline bool poisons_all(const process_state& state) { return state.level == depth::thorough; }

[[gnu::noinline]] inline bool is_untouched(const process_state& state, const block& it) {
  return has_whole_guards(it) && (poisons_all(state) ? is_filled(it.user, it.size, poison)
                                                     : has_poisoned_ends(it.user, it.size));
}

/// For a block in quarantine that is not untouched.
[[gnu::noinline, gnu::cold]] inline evidence damage_after_free(const process_state& state,
                                                               const block& it, address freed_at) {
  evidence found = evidence_of(violation_kind::use_after_free, it, it.user - header_size);
  found.freed_at = freed_at;
  const std::size_t front = poisons_all(state) ? it.size : smaller(it.size, poisoned_end);
  const std::size_t back = smaller(it.size - front, poisoned_end);
  note_damage(found, it.user - canary_size, canary_size, canary_for(it.user));
  note_damage(found, it.user, front, poison);
  note_damage(found, it.user + it.size - back, back, poison);
  note_damage(found, it.user + it.size, tail_of(it), canary_for(it.user));
  return found;
}

/// The entry's size holds even if the header has been overwritten since.
[[gnu::noinline, gnu::cold]] inline block block_of(const small_entry& entry) {
  block it = has_valid_checksum(entry.user) ? read_header(entry.user) : unknown_block(entry.user);
  it.size = entry.size;
  it.alignment = least_alignment;
  return it;
}

/// The quarantined block that `matches`, or one whose `user` is 0. The world must be stopped.
template <class Match>
large_entry find_in_quarantine(const process_state& state, Match matches) {
  for (const thread_record* each = load(state.threads); each != nullptr; each = each->next) {
    for (std::size_t at = each->large_removed; at != each->large_added; ++at) {
      if (matches(each->large[at % large_slots].it)) return each->large[at % large_slots];
    }
    const std::size_t end = load(each->small_added);
    for (std::size_t at = each->small_removed; at != end; ++at) {
      const small_entry& entry = each->small[at % small_slots];
      if (matches(unknown_block(entry.user))) return {block_of(entry), entry.freed_at};
    }
  }
  return {};
}

/// All that is known of a block in the shadow map. The world must be stopped.
[[gnu::noinline, gnu::cold]] inline large_entry find_block(const process_state& state,
                                                           address user) {
  const block_state now = state.shadow.state_of(user);
  if (now != block_state::live && now != block_state::live_reported) {
    const large_entry entry =
        find_in_quarantine(state, [=](const block& it) { return it.user == user; });
    if (entry.it.user != 0) return entry;
  }
  const bool readable = now != block_state::unreadable && now != block_state::released &&
                        now != block_state::unknown && can_read_byte(user - header_size);
  return {readable && has_valid_checksum(user) ? read_header(user) : unknown_block(user), 0};
}

/// How far before an address the block that holds it can begin.
inline std::size_t reach_of(const process_state& state) {
  return larger(load(state.largest_size), small_size) + 2 * page_size();
}

/// A long overflow runs on into the header of the next block. If that is what broke the header at
/// `user`, this is the block at fault; otherwise its `user` is 0. The world must be stopped.
[[gnu::noinline, gnu::cold]] inline evidence overflow_into(const process_state& state,
                                                           address user) {
  const address before = state.shadow.previous_block(user - header_size, reach_of(state));
  if (before == 0 || state.shadow.state_of(before) != block_state::live ||
      !has_valid_checksum(before))
    return {};
  const evidence found = overflow_of(read_header(before));
  return found.may_go_on && user - (before + found.it.size) < page_size() ? found : evidence{};
}

HOOKCHECK_DETAIL_GUARD_END
