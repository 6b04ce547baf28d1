// Checking a block as it is freed.
#pragma once

#include "../quarantine/quarantine.hpp"
#include "../thread_records.hpp"
#include "counts.hpp"
#include "foreign.hpp"
#include "other_operators.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline bool agrees(const claim& claimed, const block& it) {
  return claimed.from == it.from && (claimed.size == not_given || claimed.size == it.size) &&
         (claimed.alignment == not_given ||
          larger(claimed.alignment, least_alignment) == it.alignment);
}

[[gnu::noinline, gnu::cold]] inline evidence find_overrun(process_state& state, address user) {
  const stop_the_world pause{state};
  const private_access access;
  set_state(state.shadow.find(user), user, block_state::live_reported);
  if (has_valid_checksum(user)) return damage_to_guards(user);
  const evidence culprit = overflow_into(state, user);
  if (culprit.it.user == 0) return damage_to_guards(user);
  set_state(state.shadow.find(culprit.it.user), culprit.it.user, block_state::live_reported);
  return culprit;
}

enum class pointer_check : unsigned char {
  sound,
  damaged,  ///< reported; its memory is never used again
  foreign,  ///< belongs to the underlying allocator
  refused,  ///< reported; not a live block
};

/// Checks a pointer that the program is giving up, and reports what is wrong. Fills `it` for a
/// block that is sound or damaged.
[[gnu::noinline]] inline pointer_check check_release(process_state& state, address user,
                                                     claim claimed, occasion when, address site,
                                                     block& it) {
  const block_state now = state.shadow.state_of(user);
  if (now != block_state::live && now != block_state::live_reported) {
    return check_foreign_pointer(state, user, claimed, when, site) ? pointer_check::foreign
                                                                   : pointer_check::refused;
  }
  bool is_whole = false;
  {
    const private_access access;
    it = has_valid_checksum(user) ? read_header(user) : salvage_header(user);
    is_whole = has_whole_guards(it);
  }
  if (now == block_state::live_reported) return pointer_check::damaged;
  if (is_whole && (agrees(claimed, it) || other_operators_explain(it, claimed.from)))
    return pointer_check::sound;
  evidence found =
      is_whole ? evidence_of(violation_kind::mismatched_free, it, user) : find_overrun(state, user);
  found.claimed = claimed;
  found.when = when;
  found.found_at = site;
  if (found.it.user == user) found.freed_at = site;
  report(state, found);
  return is_whole ? pointer_check::sound : pointer_check::damaged;
}

/// Ends the life of a block that `check_release` found sound or damaged.
[[gnu::noinline]] inline void retire(process_state& state, thread_slot& slot, const block& it,
                                     pointer_check verdict, address site) {
  thread_record* mine = record_of(state, slot);
  if (mine != nullptr) {
    count_release(*mine, it.size);
  } else {
    count_release(state, it.size);
  }
  tell_freed(it);
  if (verdict == pointer_check::damaged)
    return set_state(state.shadow.find(it.user), it.user, block_state::freed_reported);
  if (mine != nullptr) return quarantine_large(*mine, it, site);
  skip_quarantine(state, it);
}

/// The one call of the fast path comes last, so that it need not keep anything in registers.
[[gnu::noinline]] inline void tidy_up(thread_record& mine) {
  if (load(mine.pending_bytes) < -most_pending_bytes) pass_bytes_on(mine);
  trim_small(mine);
}

/// The fast path, for a sound small block. False means: take the slow path.
[[gnu::always_inline]] inline bool release_fast_path(thread_record* mine, address user,
                                                     claim claimed, address site) {
  if (__builtin_expect(mine == nullptr, 0)) return false;
  shadow_byte* shadow = mine->process->shadow.find(user);
  if (__builtin_expect(shadow == nullptr || !has_state(shadow, user, block_state::live), 0))
    return false;
  const word packed = peek(user - 24);
  const std::size_t size = packed - pack_header(0, claimed.from);
  if (__builtin_expect(size > small_size || peek(user - 16) != checksum_of(user, peek(user - 32),
                                                                           packed, header_size),
                       0))
    return false;
  const word canary = canary_for(user);
  if (__builtin_expect(((peek(user - canary_size) ^ canary) | (peek(user + size) ^ canary)) != 0 ||
                           (claimed.size != not_given && claimed.size != size) ||
                           (claimed.alignment != not_given && claimed.alignment > least_alignment),
                       0)) {
    return false;
  }
  const bool has_many_bytes = note_release(*mine, size);
  const bool is_full = quarantine_small(*mine, {user, size, shadow, site});
  if (__builtin_expect(is_full || has_many_bytes, 0)) tidy_up(*mine);
  return true;
}

/// Any pointer but null, at any depth but `off`.
[[gnu::noinline]] inline void release_slow_path(process_state& state, thread_slot& slot,
                                                address user, claim claimed, address site) {
  const errno_keeper keeper;
  // A thread that only frees has no record until now.
  if (slot.record == nullptr && record_of(state, slot) != nullptr &&
      release_fast_path(slot.fast, user, claimed, site))
    return;
  block it{};
  const pointer_check verdict = check_release(state, user, claimed, occasion::release, site, it);
  if (verdict == pointer_check::foreign) return state.underlying.free(pointer_at<void>(user));
  if (verdict != pointer_check::refused) retire(state, slot, it, verdict, site);
}

HOOKCHECK_DETAIL_GUARD_END
