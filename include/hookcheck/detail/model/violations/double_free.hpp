// A block was freed twice.
#pragma once

#include "../violation.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline text summarise_double_free(arena& memory, const violation& it) {
  return format(memory, "{} was freed twice", {describe_block(memory, it)});
}

inline constexpr violation_type double_free_type{violation_kind::double_free, false,
                                                 watch_target::freed, summarise_double_free};

HOOKCHECK_DETAIL_COLD_END
