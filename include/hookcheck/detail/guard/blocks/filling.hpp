// Filling the program's new blocks with signalling NaN.
#pragma once

#include "../../layers/system_libraries.hpp"
#include "../../model/unset_value.hpp"
#include "../stacks.hpp"
#include "annotations.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline constexpr std::size_t least_filled = 1024;

enum class filling : unsigned char { unknown, filled, left_alone };

/// By the first call that is not the language's own way to `malloc`.
[[gnu::noinline, gnu::cold]] inline filling filling_for(process_state& state,
                                                        const return_addresses& calls) {
  filling answer = filling::unknown;
  unwind_if_safe(state, calls.at[0], [&] {
    answer = filling::filled;
    for (const address call : range<address>{calls.at, calls.size}) {
      const loaded_object caller = object_holding(call);
      const text path = caller.exists() ? caller.path : "";
      if (matches(allocating_runtimes, file_name(path))) continue;
      if (is_system_library(path, state.is_program_packaged)) answer = filling::left_alone;
      break;
    }
  });
  return answer;
}

/// The bytes from the offset `first` on. The pattern goes through no vector register, where the
/// crash handler would later take it for the operand of a trap.
[[gnu::noinline]] inline void fill_new_bytes(process_state& state, address user, std::size_t first,
                                             std::size_t size, stack_id id) {
  stored_stack* stack = size < least_filled ? nullptr : state.stacks.find(id);
  if (stack == nullptr) return;
  if (load(stack->filling) == 0)
    store(stack->filling, static_cast<unsigned char>(filling_for(state, stack->calls)));
  if (static_cast<filling>(load(stack->filling)) != filling::filled) return;
  std::size_t at = first;
  for (; at < size && at % 8 != 0; ++at) poke_byte(user + at, byte_of(unset_pattern, at));
  for (; at + 8 <= size; at += 8) *pointer_at<volatile word>(user + at) = unset_pattern;
  for (; at < size; ++at) poke_byte(user + at, byte_of(unset_pattern, at));
  if (state.under_memcheck && first < size)
    annotate::mark_undefined(pointer_at<void>(user + first), size - first);
  if (!load(state.has_filled)) store(state.has_filled, true);
}

HOOKCHECK_DETAIL_GUARD_END
