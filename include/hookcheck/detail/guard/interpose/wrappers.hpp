// What guard.hpp calls. wrappers_off.hpp has the same functions, without the guard.
#pragma once

#include "entries.hpp"

HOOKCHECK_DETAIL_BEGIN
namespace wrappers {

[[gnu::always_inline]] inline void* allocate(std::size_t size, std::size_t alignment, bool zeroed) {
  void* memory = guarded::wrapper_allocate(size, alignment, zeroed);
  guarded::keep_call_site();
  return memory;
}

[[gnu::always_inline]] inline void* reallocate(void* old, std::size_t size) {
  void* memory = guarded::wrapper_resize(old, size);
  guarded::keep_call_site();
  return memory;
}

[[gnu::always_inline]] inline void deallocate(void* memory, std::size_t size = guarded::not_given) {
  guarded::wrapper_release(memory, size);
  guarded::keep_call_site();
}

[[gnu::always_inline]] inline std::size_t verify() {
  const std::size_t violations = guarded::wrapper_verify();
  guarded::keep_call_site();
  return violations;
}

[[gnu::always_inline]] inline guard::usage current_usage() {
  guarded::process_state* state = guarded::shared_state();
  return state == nullptr ? guard::usage{} : guarded::usage_of(*state);
}

[[gnu::always_inline]] inline guard::violation_handler set_handler(
    guard::violation_handler handler) {
  guarded::process_state* state = guarded::shared_state();
  return state == nullptr ? nullptr
                          : __atomic_exchange_n(&state->handler, handler, __ATOMIC_ACQ_REL);
}

}  // namespace wrappers
HOOKCHECK_DETAIL_END
