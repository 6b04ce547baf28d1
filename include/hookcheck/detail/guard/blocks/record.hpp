// One word that says all about a block but where it is. It lies far from the block, where no
// overrun reaches it.
#pragma once

#include "../../model/violation.hpp"
#include "../../stack/store.hpp"
#include "bytes.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

enum class block_state : unsigned char {
  unused,
  live,
  live_reported,  ///< damaged, and named once already
  quarantined,
  freed_reported,  ///< freed and damaged, and out of use
  unreadable,      ///< in quarantine, with its pages closed
  released,        ///< it has left the quarantine, and its place is free
  lost,            ///< some of its pages are gone or closed, so it is never touched again
};

constexpr bool is_live(block_state now) {
  return now == block_state::live || now == block_state::live_reported;
}

constexpr bool has_canaries(block_state now) {
  return now >= block_state::live && now <= block_state::freed_reported;
}

using record = word;

struct record_field {
  unsigned shift;
  unsigned width;

  constexpr word most() const { return (word{1} << width) - 1; }
  constexpr record mask() const { return most() << shift; }
  constexpr word in(record whole) const { return whole >> shift & most(); }
  template <class Value>
  constexpr record of(Value value) const {
    return static_cast<word>(value) << shift;
  }
  template <class Value>
  constexpr record set(record whole, Value value) const {
    return (whole & ~mask()) | of(value);
  }
};

inline constexpr record_field state_field{0, 3};
inline constexpr record_field api_field{3, 2};
/// MPI has been lent it at some time, and may still have it.
inline constexpr record_field lent_field{5, 1};
/// For a slot: 0 if the fast path has made it, and else the logarithm of its alignment, less 3.
inline constexpr record_field alignment_field{6, 4};
/// The depth of the innermost scope that was open when it was made, and still is.
inline constexpr record_field scope_field{10, 4};
inline constexpr record_field stack_field{14, stack_store::id_bits};
inline constexpr record_field size_field{32, 16};  ///< for a slot
/// How many like it its thread had made before.
inline constexpr record_field ordinal_field{48, 16};

constexpr block_state state_in(record whole) {
  return static_cast<block_state>(state_field.in(whole));
}

/// Replaces the record by `change(record)`, also while another thread changes it.
template <class Change>
void update(record& cell, Change change) {
  record seen = load(cell);
  while (!__atomic_compare_exchange_n(&cell, &seen, change(seen), true, __ATOMIC_ACQ_REL,
                                      __ATOMIC_ACQUIRE)) {
  }
}

HOOKCHECK_DETAIL_GUARD_END
