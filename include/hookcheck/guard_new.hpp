// Guards every `new` and `delete` of the program. Include it in exactly one source file.
#pragma once

#include <cstddef>
#include <new>

#include "detail/guard/interpose/replacement.hpp"
#include "guard.hpp"

#ifdef HOOKCHECK_DETAIL_REPLACE_NEW
#include "detail/guard/interpose/operators.hpp"

// NOLINTBEGIN(misc-definitions-in-headers): defining them is the purpose

HOOKCHECK_DETAIL_REPLACEMENT void* operator new(std::size_t size) {
  using namespace hookcheck::detail::guarded;
  return new_or_throw(size, least_alignment, origin::scalar_new, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* operator new(std::size_t size,
                                                const std::nothrow_t& /*tag*/) noexcept {
  using namespace hookcheck::detail::guarded;
  return new_or_null(size, least_alignment, origin::scalar_new, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void operator delete(void* memory) noexcept {
  using namespace hookcheck::detail::guarded;
  delete_block(memory, origin::scalar_new, not_given, least_alignment, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void operator delete(void* memory, std::size_t size) noexcept {
  using namespace hookcheck::detail::guarded;
  delete_block(memory, origin::scalar_new, size, least_alignment, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void operator delete(void* memory,
                                                  const std::nothrow_t& /*tag*/) noexcept {
  using namespace hookcheck::detail::guarded;
  delete_block(memory, origin::scalar_new, not_given, least_alignment, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* operator new(std::size_t size, std::align_val_t alignment) {
  using namespace hookcheck::detail::guarded;
  return new_or_throw(size, static_cast<std::size_t>(alignment), origin::scalar_new,
                      HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* operator new(std::size_t size, std::align_val_t alignment,
                                                const std::nothrow_t& /*tag*/) noexcept {
  using namespace hookcheck::detail::guarded;
  return new_or_null(size, static_cast<std::size_t>(alignment), origin::scalar_new,
                     HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void operator delete(void* memory,
                                                  std::align_val_t alignment) noexcept {
  using namespace hookcheck::detail::guarded;
  delete_block(memory, origin::scalar_new, not_given, static_cast<std::size_t>(alignment),
               HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void operator delete(void* memory, std::size_t size,
                                                  std::align_val_t alignment) noexcept {
  using namespace hookcheck::detail::guarded;
  delete_block(memory, origin::scalar_new, size, static_cast<std::size_t>(alignment),
               HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void operator delete(void* memory, std::align_val_t alignment,
                                                  const std::nothrow_t& /*tag*/) noexcept {
  using namespace hookcheck::detail::guarded;
  delete_block(memory, origin::scalar_new, not_given, static_cast<std::size_t>(alignment),
               HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* operator new[](std::size_t size) {
  using namespace hookcheck::detail::guarded;
  return new_or_throw(size, least_alignment, origin::array_new, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* operator new[](std::size_t size,
                                                  const std::nothrow_t& /*tag*/) noexcept {
  using namespace hookcheck::detail::guarded;
  return new_or_null(size, least_alignment, origin::array_new, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void operator delete[](void* memory) noexcept {
  using namespace hookcheck::detail::guarded;
  delete_block(memory, origin::array_new, not_given, least_alignment, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void operator delete[](void* memory, std::size_t size) noexcept {
  using namespace hookcheck::detail::guarded;
  delete_block(memory, origin::array_new, size, least_alignment, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void operator delete[](void* memory,
                                                    const std::nothrow_t& /*tag*/) noexcept {
  using namespace hookcheck::detail::guarded;
  delete_block(memory, origin::array_new, not_given, least_alignment, HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* operator new[](std::size_t size, std::align_val_t alignment) {
  using namespace hookcheck::detail::guarded;
  return new_or_throw(size, static_cast<std::size_t>(alignment), origin::array_new,
                      HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void* operator new[](std::size_t size, std::align_val_t alignment,
                                                  const std::nothrow_t& /*tag*/) noexcept {
  using namespace hookcheck::detail::guarded;
  return new_or_null(size, static_cast<std::size_t>(alignment), origin::array_new,
                     HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void operator delete[](void* memory,
                                                    std::align_val_t alignment) noexcept {
  using namespace hookcheck::detail::guarded;
  delete_block(memory, origin::array_new, not_given, static_cast<std::size_t>(alignment),
               HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void operator delete[](void* memory, std::size_t size,
                                                    std::align_val_t alignment) noexcept {
  using namespace hookcheck::detail::guarded;
  delete_block(memory, origin::array_new, size, static_cast<std::size_t>(alignment),
               HOOKCHECK_DETAIL_CALLER);
}

HOOKCHECK_DETAIL_REPLACEMENT void operator delete[](void* memory, std::align_val_t alignment,
                                                    const std::nothrow_t& /*tag*/) noexcept {
  using namespace hookcheck::detail::guarded;
  delete_block(memory, origin::array_new, not_given, static_cast<std::size_t>(alignment),
               HOOKCHECK_DETAIL_CALLER);
}

// NOLINTEND(misc-definitions-in-headers)
#endif
