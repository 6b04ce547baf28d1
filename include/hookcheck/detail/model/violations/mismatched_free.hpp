// A block went back by the wrong call, or with the wrong size or alignment.
#pragma once

#include "../violation.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline text summarise_mismatched_free(arena& memory, const violation& it) {
  constexpr const char* makers[] = {"hookcheck::guard::allocate", "malloc", "new", "new[]"};
  const release_call& call = it.released;
  if (call.from != it.made_by) {
    return format(memory, "a block from {} was passed to {}",
                  {makers[static_cast<int>(it.made_by)], releaser_name(it)});
  }
  if (call.size != not_given && call.size != it.size) {
    return format(memory, "a block of {} bytes was passed to {} as one of {}",
                  {it.size, releaser_name(it), call.size});
  }
  return format(memory, "a block aligned to {} was passed to {} as aligned to {}",
                {it.alignment, releaser_name(it), call.alignment});
}

inline constexpr violation_type mismatched_free_type{
    violation_kind::mismatched_free, false, watch_target::stacks, summarise_mismatched_free};

HOOKCHECK_DETAIL_COLD_END
