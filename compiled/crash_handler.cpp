// The compiled form of the crash handler.
#define HOOKCHECK_DETAIL_LIBRARY
#include <hookcheck/detail/handler/implementation.hpp>
