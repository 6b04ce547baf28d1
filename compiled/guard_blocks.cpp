// The compiled form of the guard's wrappers and operators.
#define HOOKCHECK_DETAIL_LIBRARY
#include <hookcheck/detail/guard/interpose/implementation.hpp>
