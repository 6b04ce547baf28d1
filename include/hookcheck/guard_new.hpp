// Guards every `new` and `delete` of the program. Include it in exactly one source file.
#pragma once

#include <cstddef>
#include <new>

#include "detail/guard/interpose/replacement.hpp"
#include "guard.hpp"

#ifdef HOOKCHECK_DETAIL_REPLACE_NEW
#include "detail/guard/interpose/operators.hpp"

#ifndef HOOKCHECK_DETAIL_RUNTIME
#define HOOKCHECK_DETAIL_RUNTIME ::hookcheck::detail::guarded::own_runtime
#endif

// NOLINTBEGIN(misc-definitions-in-headers, bugprone-macro-parentheses): defining is the purpose
#define HOOKCHECK_DETAIL_BODY(function, FROM, ...)                                    \
  ::hookcheck::detail::guarded::function<HOOKCHECK_DETAIL_RUNTIME,                    \
                                         ::hookcheck::detail::guarded::origin::FROM>( \
      HOOKCHECK_DETAIL_CALLER, __VA_ARGS__)

#define HOOKCHECK_DETAIL_OPERATORS(NEW, DELETE, FROM)                                            \
  HOOKCHECK_DETAIL_REPLACEMENT void* NEW(std::size_t size) {                                     \
    return HOOKCHECK_DETAIL_BODY(replaced_new, FROM, size);                                      \
  }                                                                                              \
  HOOKCHECK_DETAIL_REPLACEMENT void* NEW(std::size_t size, const std::nothrow_t& tag) noexcept { \
    return HOOKCHECK_DETAIL_BODY(replaced_new, FROM, size, &tag);                                \
  }                                                                                              \
  HOOKCHECK_DETAIL_REPLACEMENT void* NEW(std::size_t size, std::align_val_t alignment) {         \
    return HOOKCHECK_DETAIL_BODY(replaced_new, FROM, size, alignment);                           \
  }                                                                                              \
  HOOKCHECK_DETAIL_REPLACEMENT void* NEW(std::size_t size, std::align_val_t alignment,           \
                                         const std::nothrow_t& tag) noexcept {                   \
    return HOOKCHECK_DETAIL_BODY(replaced_new, FROM, size, alignment, &tag);                     \
  }                                                                                              \
  HOOKCHECK_DETAIL_REPLACEMENT void DELETE(void* memory) noexcept {                              \
    HOOKCHECK_DETAIL_BODY(replaced_delete, FROM, memory);                                        \
  }                                                                                              \
  HOOKCHECK_DETAIL_REPLACEMENT void DELETE(void* memory, std::size_t size) noexcept {            \
    HOOKCHECK_DETAIL_BODY(replaced_delete, FROM, memory, size);                                  \
  }                                                                                              \
  HOOKCHECK_DETAIL_REPLACEMENT void DELETE(void* memory, const std::nothrow_t& tag) noexcept {   \
    HOOKCHECK_DETAIL_BODY(replaced_delete, FROM, memory, &tag);                                  \
  }                                                                                              \
  HOOKCHECK_DETAIL_REPLACEMENT void DELETE(void* memory, std::align_val_t alignment) noexcept {  \
    HOOKCHECK_DETAIL_BODY(replaced_delete, FROM, memory, alignment);                             \
  }                                                                                              \
  HOOKCHECK_DETAIL_REPLACEMENT void DELETE(void* memory, std::size_t size,                       \
                                           std::align_val_t alignment) noexcept {                \
    HOOKCHECK_DETAIL_BODY(replaced_delete, FROM, memory, size, alignment);                       \
  }                                                                                              \
  HOOKCHECK_DETAIL_REPLACEMENT void DELETE(void* memory, std::align_val_t alignment,             \
                                           const std::nothrow_t& tag) noexcept {                 \
    HOOKCHECK_DETAIL_BODY(replaced_delete, FROM, memory, alignment, &tag);                       \
  }

HOOKCHECK_DETAIL_OPERATORS(operator new, operator delete, scalar_new)
HOOKCHECK_DETAIL_OPERATORS(operator new[], operator delete[], array_new)
// NOLINTEND(misc-definitions-in-headers, bugprone-macro-parentheses)
#endif
