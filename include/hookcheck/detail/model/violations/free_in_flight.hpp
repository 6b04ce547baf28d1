// A block was freed or moved while MPI still had it.
#pragma once

#include "../violation.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline text summarise_free_in_flight(arena& memory, const violation& it) {
  return format(memory,
                it.is_warning ? "{} bytes was {} while MPI still held it from {}"
                              : "{} bytes was {} while {} still had it",
                {describe_block(memory, it), it.when == checkpoint::resize ? "resized" : "freed",
                 it.call.name});
}

inline constexpr violation_type free_in_flight_type{violation_kind::free_in_flight, false,
                                                    watch_target::stacks, summarise_free_in_flight};

HOOKCHECK_DETAIL_COLD_END
