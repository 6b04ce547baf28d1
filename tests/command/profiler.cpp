// Like a profiler, it starts in every process. It says in which.
#include <cerrno>
#include <cstdio>

namespace {

__attribute__((constructor)) void start() { dprintf(1, "in %s\n", program_invocation_short_name); }

}  // namespace
