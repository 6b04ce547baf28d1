// The CPU that this is compiled for. On any other, patched code is reported as unchecked.
#pragma once

#include "aarch64.hpp"
#include "ppc64le.hpp"
#include "x86_64.hpp"

HOOKCHECK_DETAIL_BEGIN

#if defined(__x86_64__) && defined(__LP64__)
inline constexpr cpu native_cpu = x86_64_cpu;
#elif defined(__aarch64__) && defined(__AARCH64EL__)
inline constexpr cpu native_cpu = aarch64_cpu;
#elif defined(__powerpc64__) && defined(__LITTLE_ENDIAN__)
inline constexpr cpu native_cpu = ppc64le_cpu;
#else
inline constexpr cpu native_cpu{};
#endif

// How `size_t` is spelt in a mangled name.
#if __SIZEOF_SIZE_T__ == 8
#define HOOKCHECK_DETAIL_SIZE_T "m"
#else
#define HOOKCHECK_DETAIL_SIZE_T "j"
#endif

inline constexpr bool is_little_endian = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
inline constexpr bool cpu_is_known = native_cpu.breakpoint_size != 0;

HOOKCHECK_DETAIL_END
