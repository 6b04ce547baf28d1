// What guard.hpp calls. wrappers_off.hpp has the same functions, without the guard.
#pragma once

#include "../interface.hpp"
#ifndef HOOKCHECK_DETAIL_COMPILED
#include "implementation.hpp"
#endif

HOOKCHECK_DETAIL_BEGIN
namespace wrappers {

// These stay out of line, so that their return address is in the program's own code.

[[gnu::noinline]] inline void* allocate_here(std::size_t size, std::size_t alignment,
                                             bool zeroed) noexcept {
  return library::allocate(size, alignment, heap_api::wrapper, zeroed, HOOKCHECK_DETAIL_CALLER);
}

[[gnu::noinline]] inline void deallocate_here(void* block, std::size_t size) noexcept {
  library::deallocate(block, heap_api::wrapper, size, not_given, HOOKCHECK_DETAIL_CALLER);
}

[[gnu::noinline]] inline void* reallocate_here(void* block, std::size_t size) noexcept {
  return library::reallocate(block, size, HOOKCHECK_DETAIL_CALLER);
}

[[gnu::noinline]] inline std::size_t verify_here() noexcept {
  return library::verify(HOOKCHECK_DETAIL_CALLER);
}

[[gnu::noinline]] inline guard::scope_result end_scope(guarded::open_scope* it) noexcept {
  return library::end_scope(it, HOOKCHECK_DETAIL_CALLER);
}

/// Around a call, it keeps the compiler from turning that into a jump, which has no site.
template <class Result>
[[gnu::always_inline]] inline Result with_site(Result result) {
  __asm__ volatile("");
  return result;
}

[[gnu::always_inline]] inline void* allocate(std::size_t size, std::size_t alignment, bool zeroed) {
  return with_site(allocate_here(size, alignment, zeroed));
}

[[gnu::always_inline]] inline void* reallocate(void* old, std::size_t size) {
  return with_site(reallocate_here(old, size));
}

[[gnu::always_inline]] inline void deallocate(void* memory, std::size_t size = not_given) {
  deallocate_here(memory, size);
  with_site(0);
}

[[gnu::always_inline]] inline std::size_t verify() { return with_site(verify_here()); }

using library::begin_scope;
using library::current_usage;
using library::drop_scope;
using library::set_handler;

}  // namespace wrappers
HOOKCHECK_DETAIL_END
