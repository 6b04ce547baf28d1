// A verdict from the dying process: is it the hooks, the heap, or neither?
//
//   MPI_Init(&argc, &argv);
//   hookcheck::crash::install();
#pragma once

#include "detail/handler/interface.hpp"
#ifndef HOOKCHECK_DETAIL_COMPILED
#include "detail/handler/implementation.hpp"
#endif

#pragma GCC visibility push(hidden)
HOOKCHECK_DETAIL_RELEASE_BEGIN
namespace crash {

/// Puts a handler for SIGSEGV, SIGBUS, SIGILL, SIGFPE and SIGABRT in front of the present ones. It
/// prints a verdict, and then passes the signal on.
///
/// Call it after `MPI_Init`: MPI may print no backtrace if it finds a handler. Call it again
/// after a library has set a handler of its own, and on each thread whose stack overflow is to be
/// reported. Returns false under `HOOKCHECK=off`, or if the handler or its stack could not be set
/// up.
inline bool install() noexcept { return detail::library::install_crash_handler(); }

}  // namespace crash
HOOKCHECK_DETAIL_RELEASE_END
#pragma GCC visibility pop
