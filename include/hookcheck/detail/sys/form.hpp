// Header-only or compiled. The public headers reach the code through a few functions, which the
// files named `interface.hpp` declare. Those are inline by default. With HOOKCHECK_COMPILED their
// definitions are left out, and the library has them: its sources include the very same files.
#pragma once

#include <cstddef>

#include "namespace.hpp"

#if defined(__SANITIZE_ADDRESS__)
#define HOOKCHECK_DETAIL_ASAN 1
#elif defined(__SANITIZE_THREAD__)
#define HOOKCHECK_DETAIL_TSAN 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define HOOKCHECK_DETAIL_ASAN 1
#elif __has_feature(thread_sanitizer)
#define HOOKCHECK_DETAIL_TSAN 1
#elif __has_feature(memory_sanitizer)
#define HOOKCHECK_DETAIL_MSAN 1
#endif
#endif

// A sanitizer must see all code, and an installed library was built without it.
#if defined(HOOKCHECK_DETAIL_LIBRARY) ||                               \
    (defined(HOOKCHECK_COMPILED) && !defined(HOOKCHECK_DETAIL_ASAN) && \
     !defined(HOOKCHECK_DETAIL_TSAN) && !defined(HOOKCHECK_DETAIL_MSAN))
#define HOOKCHECK_DETAIL_COMPILED 1
#endif

#ifndef HOOKCHECK_DETAIL_COMPILED
#define HOOKCHECK_DETAIL_CALL inline
#define HOOKCHECK_DETAIL_FAST_CALL [[gnu::always_inline]] inline
#define HOOKCHECK_DETAIL_FORM header_only
#else
#define HOOKCHECK_DETAIL_CALL
#define HOOKCHECK_DETAIL_FAST_CALL
// A finding has `std::string_view`s, which the two standard libraries lay out differently.
#ifdef _LIBCPP_VERSION
#define HOOKCHECK_DETAIL_FORM compiled_with_libcxx
#else
#define HOOKCHECK_DETAIL_FORM compiled_with_libstdcxx
#endif
#endif

// Each form has its own names for those functions, so that one program may have both.
#define HOOKCHECK_DETAIL_INTERFACE_BEGIN \
  HOOKCHECK_DETAIL_BEGIN                 \
  namespace library {                    \
  inline namespace HOOKCHECK_DETAIL_FORM {
#define HOOKCHECK_DETAIL_INTERFACE_END \
  }                                    \
  }                                    \
  HOOKCHECK_DETAIL_END
