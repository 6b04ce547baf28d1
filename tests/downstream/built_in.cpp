// Gives a program what `hookcheck run --guard --crash` would.
#include <hookcheck/crash.hpp>
#include <hookcheck/guard_malloc.hpp>

/// Fortran's runtime sets its own handlers first, so a Fortran program calls this itself.
extern "C" void install_crash_handler() { hookcheck::crash::install(); }
