// The compiled form of the guard's malloc family.
#define HOOKCHECK_DETAIL_LIBRARY
#include <hookcheck/detail/guard/interpose/malloc_implementation.hpp>
