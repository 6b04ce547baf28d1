// Counting the violations of a program that goes on.
#pragma once

#include "../stacks.hpp"
#include "evidence.hpp"
#include "message.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// Counts it unless it is a warning, and says whether it is the first of its kind from the same
/// places in the code.
[[gnu::noinline]] inline bool count_violation(process_state& state, const evidence& found,
                                              const raw_stack& present) {
  const std::size_t counts = found.is_warning ? 0 : 1;
  __atomic_add_fetch(&state.tally.found[static_cast<int>(found.kind)], counts, __ATOMIC_RELAXED);
  std::uint64_t key = static_cast<std::uint64_t>(found.kind) + 1;
  const auto mix = [&](address value) { key = (key ^ key >> 29 ^ value) * scatter; };
  const auto mix_top = [&](const auto& calls, std::size_t most) {
    for (std::size_t index = 0; index < smaller(calls.size, most); ++index) mix(calls.at[index]);
  };
  mix(found.freed_at);
  mix(site_of(state, found.called_stack));
  // The site alone may be that of a wrapper such as `xmalloc`, which all of a program's blocks
  // have.
  if (const stored_stack* stack = state.stacks.find(found.it.stack())) {
    mix_top(stack->calls, 6);
  } else {
    mix(found.it.size);
  }
  if (found.when != checkpoint::verify) mix_top(present, 3);
  key |= 1;
  for (std::uint64_t& slot : state.tally.reported) {
    std::uint64_t seen = 0;
    if (__atomic_compare_exchange_n(&slot, &seen, key, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
      __atomic_add_fetch(&state.tally.distinct, counts, __ATOMIC_RELAXED);
      return true;
    }
    if (seen == key) return false;
  }
  __atomic_add_fetch(&state.tally.unprinted, counts, __ATOMIC_RELAXED);
  return false;
}

[[gnu::noinline]] inline void sum_up(const process_state& state) {
  std::size_t total = 0;
  for (const std::size_t& count : state.tally.found) total += load(count);
  if (total == 0) return;
  message out;
  out.add("hookcheck: ");
  if (const long rank = launcher_rank(); rank >= 0) out.add("rank {}: ", {rank});
  out.add("{} violation{}, {} distinct:",
          {total, total == 1 ? "" : "s", load(state.tally.distinct)});
  const char* separator = " ";
  for (const violation_type& name : violation_types) {
    if (const std::size_t count = load(state.tally.found[static_cast<int>(name.kind)])) {
      out.add("{}{} {}", {separator, count, id_of(name.kind)});
      separator = ", ";
    }
  }
  if (const std::size_t count = load(state.tally.unprinted))
    out.add("; {} were not printed, since too many others were", {count});
  out.add("\n").print(state);
}

inline bool is_ignored(const process_state& state, violation_kind kind) {
  return (state.ignored >> static_cast<unsigned>(kind) & 1) != 0;
}

/// A crash that follows must not be told that no block is damaged.
[[gnu::noinline]] inline void remember_damage(process_state& state, const evidence& found) {
  if (!type_of(found.kind).is_damage) return;
  if (is_ignored(state, found.kind)) {
    __atomic_add_fetch(&state.ignored_damage, 1, __ATOMIC_RELAXED);
  } else if (__atomic_fetch_add(&state.reported_damage, 1, __ATOMIC_RELAXED) == 0) {
    state.first_damage = found;
    store(state.has_first_damage, true);
  }
}

/// A damaged block is never used again. But a program that goes on may damage one in each step, so
/// past a limit they are. A handler has been promised that they are not.
inline bool keeps_damaged(process_state& state, const block& it) {
  return load(state.handler) != nullptr || state.under_memcheck ||
         __atomic_add_fetch(&state.kept_bytes, it.size + least_page, __ATOMIC_RELAXED) <
             std::size_t{16} << 20;
}

HOOKCHECK_DETAIL_COLD_GUARD_END
