// The compiled form of the way from a pool's annotations to the guard.
#define HOOKCHECK_DETAIL_LIBRARY
#include <hookcheck/detail/sys/find_pool_listener.hpp>
