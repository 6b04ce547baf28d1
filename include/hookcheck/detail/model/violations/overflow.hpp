// Bytes behind a block were touched.
#pragma once

#include "../violation.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline text summarise_overflow(arena& memory, const violation& it) {
  if (is_of_mpi(it.when) && it.damage.count == 0) {
    return format(
        memory, "{} reaches {} past the end of {}",
        {it.call.name, counted(memory, static_cast<std::size_t>(it.call.end) - it.size, "byte"),
         describe_block(memory, it)});
  }
  return format(memory, "{} past the end of {}",
                {describe_access(memory, it), describe_block(memory, it)});
}

inline constexpr violation_type overflow_type{violation_kind::overflow, true, watch_target::end,
                                              summarise_overflow};

HOOKCHECK_DETAIL_COLD_END
