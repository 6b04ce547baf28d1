// Examining a damaged block, and recording what is wrong with it.
#pragma once

#include "../blocks/checks.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

[[gnu::noinline]] inline evidence evidence_of(violation_kind kind, const block& it, address where) {
  evidence found;
  found.kind = kind;
  found.it = it;
  found.offset = static_cast<std::ptrdiff_t>(where - it.user);
  return found;
}

[[gnu::noinline]] inline evidence evidence_of_freed(violation_kind kind, const large_entry& freed,
                                                    address where) {
  evidence found = evidence_of(kind, freed.it, where);
  found.freed_at = freed.freed_at;
  found.freed_stack = freed.freed_stack;
  return found;
}

/// Adds the bytes that differ from `pattern` to `found`, and says whether there were any.
[[gnu::noinline]] inline bool note_damage(evidence& found, address begin, std::size_t size,
                                          word pattern) {
  if (is_filled(begin, size, pattern)) return false;
  for (std::size_t at = 0; at < size; ++at) {
    const address where = begin + at;
    const unsigned char byte = peek_byte(where);
    if (byte == byte_of(pattern, at)) continue;
    if (found.damage.count == 0) {
      found.offset = static_cast<std::ptrdiff_t>(where - found.it.user);
      for (std::size_t index = 0; index < 8; ++index)
        found.damage.element[index] = peek_byte(where / 8 * 8 + index);
    }
    if (where / 8 == (found.it.user + static_cast<address>(found.offset)) / 8)
      found.damage.changed |= 1U << where % 8;
    if (found.damage.count < sizeof found.damage.first)
      found.damage.first[found.damage.count] = byte;
    ++found.damage.count;
  }
  return true;
}

/// A compact block with a broken header ends where a canary follows. It may hold those of earlier
/// blocks, so the last one before the next block is taken, or the one that fits glibc's size.
inline block salvage_compact(const process_state& state, address user) {
  block it = unknown_block(user);
  const word room = state.over_glibc ? (peek(user - 24) & ~word{15}) - 32 : ~word{0};
  const address next = state.shadow.next_block(user + 32);
  const address last = user + smaller(smaller(room, small_limit - 1), next - user - 24);
  for (address end = user; end <= last; ++end) {
    if ((end == user || (end + 7) % least_page == 0) && !can_read_word(end)) break;
    if (!could_be_canary(peek(end)) || (it.alignment != 0 && end < user + it.size + 8)) continue;
    it.size = end - user;
    it.alignment = least_alignment;
    it.canary = peek(end);
    it.form = layout::compact;
  }
  return it;
}

/// So does a wide one, before the next block. Its site may have been spared.
inline block salvage_wide(const process_state& state, address user) {
  block it = unknown_block(user);
  const address next = state.shadow.next_block(user + 32);
  const address last = smaller(next == 0 ? ~address{0} : next, user + reach_of(state));
  address end = user;
  for (; end < last && peek(end) != wide_canary(user); ++end) {
    if ((end + 8) % least_page == 0 && !can_read_byte(end + 8)) return it;
  }
  if (end >= last) return it;
  it.size = end - user;
  it.alignment = least_alignment;
  it.canary = wide_canary(user);
  it.form = layout::wide;
  const address site = peek(user - checked_header_size);
  if (site >= shadow_map::limit || !can_read_byte(site)) return it;
  it.site = site;
  const word history = can_read_byte(user - 40) ? peek(user - 40) : 0;
  std::memcpy(&it.history, &history, sizeof history);
  return it;
}

/// What can be believed of a live block. The size and site in a broken wide header still are, if
/// the rear canary is where they say.
[[gnu::noinline]] inline block salvage_header(const process_state& state, address user) {
  const block it = read_header(state, user);
  if (has_valid_header(it)) return it;
  if (it.form == layout::compact) return salvage_compact(state, user);
  const address end = user + it.size;
  const std::size_t tail = tail_of(it);
  const bool fits = it.alignment >= least_alignment && user % it.alignment == 0 &&
                    can_read_byte(end + tail - 1) && (tail == 0 || can_read_byte(end)) &&
                    is_filled(end, tail, it.canary);
  return fits ? it : can_read_word(user) ? salvage_wide(state, user) : unknown_block(user);
}

[[gnu::noinline]] inline evidence overflow_of(const block& it) {
  evidence found = evidence_of(violation_kind::overflow, it, it.user + it.size);
  const std::size_t tail = tail_of(it);
  found.damage.may_go_on = note_damage(found, it.user + it.size, tail, it.canary) &&
                           peek_byte(it.user + it.size + tail - 1) != byte_of(it.canary, tail - 1);
  return found;
}

/// For a live block whose guards are not whole.
[[gnu::noinline]] inline evidence damage_to_guards(const process_state& state, address user) {
  const block claimed = read_header(state, user);
  const bool is_valid = has_valid_header(claimed);
  const block it = salvage_header(state, user);
  evidence found = evidence_of(violation_kind::underflow, it, user - checked_header_of(claimed));
  const word canary = it.alignment != 0 ? it.canary : claimed.canary;
  if (!note_damage(found, user - canary_size, canary_size, canary) && is_valid)
    return overflow_of(it);
  found.damage.may_go_on = !is_valid;
  return found;
}

/// For a block in quarantine that is not untouched.
[[gnu::noinline]] inline evidence damage_after_free(const process_state& state,
                                                    const large_entry& freed) {
  const block& it = freed.it;
  evidence found =
      evidence_of_freed(violation_kind::use_after_free, freed, it.user - checked_header_of(it));
  const std::size_t front = poisons_all(state, it) ? it.size : smaller(it.size, poisoned_end);
  const std::size_t back = smaller(it.size - front, poisoned_end);
  note_damage(found, it.user - canary_size, canary_size, it.canary);
  note_damage(found, it.user, front, poison);
  note_damage(found, it.user + it.size - back, back, poison);
  note_damage(found, it.user + it.size, tail_of(it), it.canary);
  return found;
}

/// A long overflow runs on into the header of the next block. If that is what broke the header at
/// `user`, this is the block at fault; otherwise its `user` is 0. The world must be stopped.
[[gnu::noinline]] inline evidence overflow_into(const process_state& state, address user) {
  const address before = state.shadow.previous_block(user - 32, reach_of(state));
  if (before == 0 || state.shadow.state_of(before) != block_state::live) return {};
  const block it = valid_block(state, before);
  if (it.alignment == 0) return {};
  const evidence found = overflow_of(it);
  return found.damage.may_go_on && user - (before + it.size) < page_size() ? found : evidence{};
}

HOOKCHECK_DETAIL_COLD_GUARD_END
