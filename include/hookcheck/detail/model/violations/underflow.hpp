// Bytes before a block were touched.
#pragma once

#include "../violation.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline text summarise_underflow(arena& memory, const violation& it) {
  if (it.when == checkpoint::mpi_call) {
    return format(memory, "{} reaches {} before the start of {}",
                  {it.call.name, counted(memory, static_cast<std::size_t>(-it.call.begin), "byte"),
                   describe_block(memory, it)});
  }
  return format(memory, "{} before the start of {}",
                {describe_access(memory, it), describe_block(memory, it)});
}

inline constexpr violation_type underflow_type{violation_kind::underflow, true, watch_target::front,
                                               summarise_underflow};

HOOKCHECK_DETAIL_COLD_END
