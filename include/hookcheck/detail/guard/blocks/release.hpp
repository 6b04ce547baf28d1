// Checking a block as it is freed.
#pragma once

#include "../quarantine/quarantine.hpp"
#include "../thread_records.hpp"
#include "counts.hpp"
#include "foreign.hpp"

HOOKCHECK_DETAIL_BEGIN
namespace guarded {

inline bool agrees(const claim& claimed, const block& it) {
  return claimed.from == it.from && (claimed.size == not_given || claimed.size == it.size) &&
         (claimed.alignment == not_given ||
          larger(claimed.alignment, least_alignment) == it.alignment);
}

[[gnu::noinline, gnu::cold]] inline evidence blame_for_damage(process_state& state, address user) {
  const standstill pause{state};
  const private_access access;
  set_phase(state.blocks.find(user), user, phase::live_reported);
  if (is_sealed(user)) return damage_to_guards(user);
  const evidence culprit = overflow_into(state, user);
  if (culprit.it.user == 0) return damage_to_guards(user);
  set_phase(state.blocks.find(culprit.it.user), culprit.it.user, phase::live_reported);
  return culprit;
}

enum class standing : unsigned char {
  sound,
  damaged,  ///< reported; its memory is never used again
  foreign,  ///< belongs to the allocator beneath
  refused,  ///< reported; not a live block
};

/// Checks a pointer that the program is giving up, and reports what is wrong. Fills `it` for a
/// block that is sound or damaged.
[[gnu::noinline]] inline standing check_release(process_state& state, address user, claim claimed,
                                                occasion when, address site, block& it) {
  const phase now = state.blocks.phase_of(user);
  if (now != phase::live && now != phase::live_reported) {
    return admit_stranger(state, user, claimed, when, site) ? standing::foreign : standing::refused;
  }
  bool is_whole = false;
  {
    const private_access access;
    it = is_sealed(user) ? read_header(user) : salvage_header(user);
    is_whole = has_whole_guards(it);
  }
  if (now == phase::live_reported) return standing::damaged;
  if (is_whole && agrees(claimed, it)) return standing::sound;
  evidence found = is_whole ? evidence_of(violation_kind::mismatched_free, it, user)
                            : blame_for_damage(state, user);
  found.claimed = claimed;
  found.when = when;
  found.found_at = site;
  if (found.it.user == user) found.freed_at = site;
  report(state, found);
  return is_whole ? standing::sound : standing::damaged;
}

/// Ends the life of a block that `check_release` found sound or damaged.
[[gnu::noinline]] inline void retire(process_state& state, thread_slot& slot, const block& it,
                                     standing verdict, address site) {
  thread_record* mine = record_of(state, slot);
  if (mine != nullptr) {
    count_release(*mine, it.size);
  } else {
    count_release(state, it.size);
  }
  tell_freed(it);
  if (verdict == standing::damaged)
    return set_phase(state.blocks.find(it.user), it.user, phase::held_reported);
  if (mine != nullptr) return hold_general(*mine, it, site);
  skip_quarantine(state, it);
}

/// The one call of the short way comes last, so that it need not keep anything in registers.
[[gnu::noinline]] inline void tidy_up(thread_record& mine) {
  if (load(mine.pending_bytes) < -most_pending_bytes) pass_bytes_on(mine);
  trim_small(mine);
}

/// The short way, for a sound small block. False means: take the general way.
[[gnu::always_inline]] inline bool release_small(thread_record* mine, address user, claim claimed,
                                                 address site) {
  if (__builtin_expect(mine == nullptr, 0)) return false;
  cell* mark = mine->process->blocks.find(user);
  if (__builtin_expect(mark == nullptr || !has_phase(mark, user, phase::live), 0)) return false;
  const word shape = peek(user - 24);
  const std::size_t size = shape - shape_of(0, claimed.from);
  if (__builtin_expect(size > small_size ||
                           peek(user - 16) != seal_of(user, peek(user - 32), shape, header_size),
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
  const bool is_full = hold_small(*mine, {user, size, mark, site});
  if (__builtin_expect(is_full || has_many_bytes, 0)) tidy_up(*mine);
  return true;
}

/// Any pointer but null, at any depth but `off`.
[[gnu::noinline]] inline void release_general(process_state& state, thread_slot& slot, address user,
                                              claim claimed, address site) {
  const errno_keeper keeper;
  // A thread that only frees has no record until now.
  if (slot.record == nullptr && record_of(state, slot) != nullptr &&
      release_small(slot.quick, user, claimed, site))
    return;
  block it{};
  const standing verdict = check_release(state, user, claimed, occasion::release, site, it);
  if (verdict == standing::foreign) return state.beneath.free(pointer_at<void>(user));
  if (verdict != standing::refused) retire(state, slot, it, verdict, site);
}

}  // namespace guarded
HOOKCHECK_DETAIL_END
