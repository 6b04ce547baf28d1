// Guards every `new` and `delete` of the program. Include it in exactly one source file.
#pragma once

#include <cstddef>
#include <new>

#include "detail/guard/interpose/replacement.hpp"
#include "guard.hpp"

#ifdef HOOKCHECK_DETAIL_REPLACE_NEW
#include "detail/guard/interpose/operators.hpp"

#ifndef HOOKCHECK_DETAIL_RUNTIME
#define HOOKCHECK_DETAIL_RUNTIME own_runtime
#endif

#ifndef __cpp_sized_deallocation  // <new> then lacks these, which a library may still call
void operator delete(void* block, std::size_t size) noexcept;
void operator delete[](void* block, std::size_t size) noexcept;
void operator delete(void* block, std::size_t size, std::align_val_t to) noexcept;
void operator delete[](void* block, std::size_t size, std::align_val_t to) noexcept;
#endif

// NOLINTBEGIN(misc-definitions-in-headers, bugprone-macro-parentheses): defining is the purpose
// clang-format off

// Defines an operator and its twin for arrays.
#define HOOKCHECK_DETAIL_PAIR(result, name, parameters, ...) \
  HOOKCHECK_DETAIL_ONE(result operator name parameters, name, scalar_new, __VA_ARGS__) \
  HOOKCHECK_DETAIL_ONE(result operator name[] parameters, name, array_new, __VA_ARGS__)
#define HOOKCHECK_DETAIL_ONE(head, name, from, ...) \
  HOOKCHECK_DETAIL_REPLACEMENT head { \
    using namespace hookcheck::detail::guarded; \
    return replaced_##name<HOOKCHECK_DETAIL_RUNTIME, hookcheck::detail::heap_api::from>(HOOKCHECK_DETAIL_CALLER, __VA_ARGS__); \
  }

HOOKCHECK_DETAIL_PAIR(void*, new, (std::size_t size), size)
HOOKCHECK_DETAIL_PAIR(void*, new, (std::size_t size, const std::nothrow_t& tag) noexcept, size, &tag)
HOOKCHECK_DETAIL_PAIR(void*, new, (std::size_t size, std::align_val_t to), size, to)
HOOKCHECK_DETAIL_PAIR(void*, new, (std::size_t size, std::align_val_t to, const std::nothrow_t& tag) noexcept, size, to, &tag)
HOOKCHECK_DETAIL_PAIR(void, delete, (void* block) noexcept, block)
HOOKCHECK_DETAIL_PAIR(void, delete, (void* block, std::size_t size) noexcept, block, size)
HOOKCHECK_DETAIL_PAIR(void, delete, (void* block, const std::nothrow_t& tag) noexcept, block, &tag)
HOOKCHECK_DETAIL_PAIR(void, delete, (void* block, std::align_val_t to) noexcept, block, to)
HOOKCHECK_DETAIL_PAIR(void, delete, (void* block, std::size_t size, std::align_val_t to) noexcept, block, size, to)
HOOKCHECK_DETAIL_PAIR(void, delete, (void* block, std::align_val_t to, const std::nothrow_t& tag) noexcept, block, to, &tag)

// clang-format on
// NOLINTEND(misc-definitions-in-headers, bugprone-macro-parentheses)

// A pool may be declared before the first `new`. This comes behind guard_malloc.hpp's constructor.
[[gnu::constructor(102)]] static void hookcheck_start_guard() {
  hookcheck::detail::library::start_guard();
}
#endif
