// How and when guard_new.hpp and guard_malloc.hpp replace the functions of the runtime.
#pragma once

#include "../../sys/form.hpp"

// A sanitizer calls `malloc` before instrumented code can run, so it keeps that family. Clang also
// links ThreadSanitizer's own operators into the program, where ours would clash with them.
#if !defined(HOOKCHECK_NO_GUARD) && !defined(__CUDA_ARCH__)
#if !defined(HOOKCHECK_DETAIL_ASAN) && !defined(HOOKCHECK_DETAIL_TSAN)
#define HOOKCHECK_DETAIL_REPLACE_MALLOC 1
#endif
#if !defined(HOOKCHECK_DETAIL_TSAN) || !defined(__clang__)
#define HOOKCHECK_DETAIL_REPLACE_NEW 1
#endif
#endif

// Never inlined or copied: the return address is the site, and Valgrind replaces them by name.
#if defined(__clang__) || defined(__CUDACC__)
#define HOOKCHECK_DETAIL_REPLACEMENT __attribute__((visibility("default"), used, noinline))
#else
#define HOOKCHECK_DETAIL_REPLACEMENT __attribute__((visibility("default"), used, noinline, noclone))
#endif
