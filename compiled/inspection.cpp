// The compiled form of the self-check and the job check.
#define HOOKCHECK_DETAIL_LIBRARY
#include <hookcheck/detail/self_check/implementation.hpp>
#include <hookcheck/detail/self_check/job_implementation.hpp>
