// How the annotations of a pool reach the guard, in whichever object that is. See sys/form.hpp.
#pragma once

#include <cstddef>
#include <cstdint>

#include "form.hpp"

HOOKCHECK_DETAIL_BEGIN

// These two are the same in all releases.
enum class pool_event : int { created, allocated, freed, destroyed };
/// `part` is the gap of a pool that is created, and else a block's address. `site` is the return
/// address of the program's call.
using pool_listener = void(pool_event, std::uintptr_t pool, std::uintptr_t part, std::size_t size,
                           std::uintptr_t site);

struct pool_link {
  bool has_looked;
  bool has_no_guard;
  pool_listener* listener;  ///< null until the guard has started
};

HOOKCHECK_DETAIL_END

HOOKCHECK_DETAIL_INTERFACE_BEGIN
/// find_pool_listener.hpp defines it.
HOOKCHECK_DETAIL_CALL void find_pool_listener(pool_link& link) noexcept;
HOOKCHECK_DETAIL_INTERFACE_END
