// Counting the violations of a program that goes on.
#pragma once

#include "../stacks.hpp"
#include "evidence.hpp"
#include "message.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// Counts it, and says whether it is the first of its kind from the same places in the code.
[[gnu::noinline]] inline bool count_violation(process_state& state, const evidence& found,
                                              const return_addresses& present) {
  __atomic_add_fetch(&state.found[static_cast<int>(found.kind)], 1, __ATOMIC_RELAXED);
  std::uint64_t key = static_cast<std::uint64_t>(found.kind) + 1;
  const auto mix = [&](address value) { key = (key ^ key >> 29 ^ value) * scatter; };
  const auto mix_top = [&](const return_addresses& calls, std::size_t most) {
    for (std::size_t index = 0; index < smaller(calls.size, most); ++index) mix(calls.at[index]);
  };
  mix(found.it.site & compact_site_bits);
  mix(found.freed_at);
  if (const stored_stack* stack = stack_of(state, found.it.history.stack, found.it.site))
    mix_top(stack->calls, 6);
  if (found.when != checkpoint::verify) mix_top(present, 3);
  key |= 1;
  for (std::uint64_t& slot : state.reported) {
    std::uint64_t seen = 0;
    if (__atomic_compare_exchange_n(&slot, &seen, key, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
      __atomic_add_fetch(&state.distinct, 1, __ATOMIC_RELAXED);
      return true;
    }
    if (seen == key) return false;
  }
  return false;
}

[[gnu::noinline]] inline void sum_up(const process_state& state) {
  std::size_t total = 0;
  for (const std::size_t& count : state.found) total += load(count);
  if (total == 0) return;
  message out;
  out.add("hookcheck: ");
  if (const long rank = launcher_rank(); rank >= 0) out.add("rank {}: ", {rank});
  out.add("{} violation{}, {} distinct:", {total, total == 1 ? "" : "s", load(state.distinct)});
  const char* separator = " ";
  for (const violation_name& name : violation_names) {
    if (const std::size_t count = load(state.found[static_cast<int>(name.kind)])) {
      out.add("{}{} {}", {separator, count, name.id});
      separator = ", ";
    }
  }
  out.add("\n").print();
}

/// A damaged block is never used again. But a program that goes on may damage one in each step, so
/// past a limit they are. A handler has been promised that they are not.
inline bool keeps_damaged(process_state& state, const block& it) {
  return load(state.handler) != nullptr || it.store == backing::memcheck_pool ||
         __atomic_add_fetch(&state.kept_bytes, it.size + least_page, __ATOMIC_RELAXED) <
             std::size_t{16} << 20;
}

HOOKCHECK_DETAIL_COLD_GUARD_END
