// A block was used after it was freed.
#pragma once

#include "../violation.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline text summarise_use_after_free(arena& memory, const violation& it) {
  if (it.when == checkpoint::poison_fault)
    return "a pointer was read from a block that had been freed, and was followed";
  if (it.when == checkpoint::mpi_call)
    return format(memory, "{} was given {} after it was freed",
                  {it.call.name, describe_block(memory, it)});
  return format(memory, "{} was {} after it was freed",
                {describe_block(memory, it), participle_of(it.access)});
}

inline constexpr violation_type use_after_free_type{violation_kind::use_after_free, true,
                                                    watch_target::freed, summarise_use_after_free};

HOOKCHECK_DETAIL_COLD_END
