// What stands around the code of each header.
#pragma once

#include "../../version.h"

// All is in an inline namespace, so that objects with different releases bind to their own code.
#define HOOKCHECK_DETAIL_RELEASE_BEGIN \
  namespace hookcheck {                \
  inline namespace HOOKCHECK_DETAIL_RELEASE {
#define HOOKCHECK_DETAIL_RELEASE_END \
  }                                  \
  }

// `detail` is hidden too, so that a plugin which uses it can be unloaded.
#define HOOKCHECK_DETAIL_BEGIN                                          \
  _Pragma("GCC visibility push(hidden)") HOOKCHECK_DETAIL_RELEASE_BEGIN \
  namespace detail {
#define HOOKCHECK_DETAIL_END   \
  }                            \
  HOOKCHECK_DETAIL_RELEASE_END \
  _Pragma("GCC visibility pop")

#define HOOKCHECK_DETAIL_GUARD_BEGIN \
  HOOKCHECK_DETAIL_BEGIN             \
  namespace guarded {
#define HOOKCHECK_DETAIL_GUARD_END \
  }                                \
  HOOKCHECK_DETAIL_END

// `detail` for code that runs once or not at all. gcc is told to optimise the cold code lightly,
// and the plain code, which is most of an inspection, not at all: that saves most of its time over
// a file that calls `self_check`. Code that must fit a short stack is cold and not plain. Before
// gcc 12 the pragma would also reset the user's other flags.
#if defined(__OPTIMIZE__) && defined(__GNUC__) && __GNUC__ >= 12 && !defined(__clang__) && \
    !defined(__CUDACC__) && !defined(__INTEL_COMPILER) && !defined(__NVCOMPILER)
#define HOOKCHECK_DETAIL_COLD_BEGIN \
  _Pragma("GCC push_options") _Pragma("GCC optimize(\"Og\")") HOOKCHECK_DETAIL_BEGIN
#define HOOKCHECK_DETAIL_PLAIN_BEGIN \
  _Pragma("GCC push_options") _Pragma("GCC optimize(\"O0\")") HOOKCHECK_DETAIL_BEGIN
#define HOOKCHECK_DETAIL_COLD_END \
  HOOKCHECK_DETAIL_END            \
  _Pragma("GCC pop_options")
#else
#define HOOKCHECK_DETAIL_COLD_BEGIN HOOKCHECK_DETAIL_BEGIN
#define HOOKCHECK_DETAIL_PLAIN_BEGIN HOOKCHECK_DETAIL_BEGIN
#define HOOKCHECK_DETAIL_COLD_END HOOKCHECK_DETAIL_END
#endif
#define HOOKCHECK_DETAIL_PLAIN_END HOOKCHECK_DETAIL_COLD_END

#define HOOKCHECK_DETAIL_COLD_GUARD_BEGIN \
  HOOKCHECK_DETAIL_COLD_BEGIN             \
  namespace guarded {
#define HOOKCHECK_DETAIL_COLD_GUARD_END \
  }                                     \
  HOOKCHECK_DETAIL_COLD_END
