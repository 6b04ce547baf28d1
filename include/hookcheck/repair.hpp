// Mending a running process, so that its registration caches hear of every unmap.
#pragma once

#include "hookcheck.hpp"

#pragma GCC visibility push(hidden)
HOOKCHECK_DETAIL_RELEASE_BEGIN

/// Passes on to each deaf cache the events that it misses, and reports on the process as it is
/// then: a finding whose events now arrive is a note that is `repaired`. Call it after `MPI_Init`
/// and before the first message, since a registration that is stale already stays so. It may be
/// called again, and beside other threads. A healthy process is only inspected.
inline report repair() noexcept { return detail::report_access::adopt(detail::library::repair()); }

HOOKCHECK_DETAIL_RELEASE_END
#pragma GCC visibility pop
