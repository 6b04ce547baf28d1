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

/// The world must be stopped.
[[gnu::noinline]] inline evidence evidence_of_freed(const process_state& state, violation_kind kind,
                                                    const block& it, address where) {
  evidence found = evidence_of(kind, it, where);
  add_free(state, found);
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

/// How many bytes of a canary are whole from its first on, or from its last back.
inline std::size_t whole_bytes(const block& it, address begin, std::size_t size, bool from_last) {
  std::size_t count = 0;
  for (; count < size; ++count) {
    const std::size_t at = from_last ? size - 1 - count : count;
    if (peek_byte(begin + at) != byte_of(canary_of(it.user), at)) break;
  }
  return count;
}

// A byte that is written may happen to be the one that was there, so these allow for one.

inline bool is_lead_run_through(const block& it) {
  return it.lead != 0 && whole_bytes(it, it.user - it.lead, smaller(it.lead, 2), false) < 2;
}

inline bool is_tail_run_through(const block& it) {
  return it.tail != 0 && !has_whole_tail(it) && whole_bytes(it, it.end(), it.tail, true) < 2;
}

[[gnu::noinline]] inline evidence overflow_of(const block& it) {
  evidence found = evidence_of(violation_kind::overflow, it, it.end());
  const address begin = checked_tail_of(it);
  found.damage.may_go_on =
      note_damage(found, begin, it.end() + it.tail - begin, canary_of(it.user)) &&
      is_tail_run_through(it);
  return found;
}

[[gnu::noinline]] inline evidence underflow_of(const block& it) {
  evidence found = evidence_of(violation_kind::underflow, it, it.user - 1);
  found.damage.may_go_on =
      note_damage(found, it.user - it.lead, it.lead, canary_of(it.user)) && is_lead_run_through(it);
  return found;
}

/// For a block in quarantine that is not untouched. The world must be stopped.
[[gnu::noinline]] inline evidence damage_after_free(const process_state& state, const block& it) {
  evidence found = evidence_of_freed(state, violation_kind::use_after_free, it, it.user);
  const std::size_t front = poisons_all(state, it) ? it.size : smaller(it.size, poisoned_end);
  const std::size_t back = smaller(it.size - front, poisoned_end);
  note_damage(found, it.user - it.lead, it.lead, canary_of(it.user));
  note_damage(found, it.user, front, poison);
  note_damage(found, it.end() - back, back, poison);
  const address tail = checked_tail_of(it);
  note_damage(found, tail, it.end() + it.tail - tail, canary_of(it.user));
  return found;
}

/// Names the block no more.
inline void mark_reported(const block& it) {
  update(*it.cell, [](record seen) {
    const block_state now = state_in(seen);
    const bool is_freed = now == block_state::quarantined || now == block_state::unreadable;
    return state_field.set(seen, now == block_state::live ? block_state::live_reported
                                 : is_freed               ? block_state::freed_reported
                                                          : now);
  });
}

HOOKCHECK_DETAIL_COLD_GUARD_END
