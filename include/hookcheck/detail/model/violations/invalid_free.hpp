// A pointer was freed that is not the start of a block.
#pragma once

#include "../violation.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline text summarise_invalid_free(arena& memory, const violation& it) {
  if (it.is_in_pool && it.alignment == 0)
    return "pool_freed was given a pointer that the pool has not handed out";
  return format(memory,
                it.alignment == 0 ? "{} was given a pointer that is not a guarded block"
                                  : "{} was given a pointer into a block, not to its start",
                {releaser_name(it)});
}

inline constexpr violation_type invalid_free_type{violation_kind::invalid_free, false,
                                                  watch_target::stacks, summarise_invalid_free};

HOOKCHECK_DETAIL_COLD_END
