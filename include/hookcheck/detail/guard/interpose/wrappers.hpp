// What guard.hpp calls. wrappers_off.hpp has the same functions, without the guard.
#pragma once

#include "../report/leaks.hpp"
#include "entries.hpp"

HOOKCHECK_DETAIL_BEGIN
namespace wrappers {

/// Around a call, it keeps the compiler from turning that into a jump, which has no site.
template <class Result>
[[gnu::always_inline]] inline Result with_site(Result result) {
  __asm__ volatile("");
  return result;
}

[[gnu::always_inline]] inline void* allocate(std::size_t size, std::size_t alignment, bool zeroed) {
  return with_site(guarded::wrapper_allocate(size, alignment, zeroed));
}

[[gnu::always_inline]] inline void* reallocate(void* old, std::size_t size) {
  return with_site(guarded::wrapper_resize(old, size));
}

[[gnu::always_inline]] inline void deallocate(void* memory, std::size_t size = not_given) {
  with_site((guarded::wrapper_release(memory, size), 0));
}

[[gnu::always_inline]] inline std::size_t verify() { return with_site(guarded::wrapper_verify()); }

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

inline guarded::scope_start begin_scope() {
  guarded::process_state* state = guarded::shared_state();
  return state == nullptr ? guarded::scope_start{} : guarded::open_scope(*state);
}

/// Whether any block was guarded since `start`.
inline bool end_scope(guarded::scope_start start) {
  guarded::process_state* state = guarded::shared_state();
  return state != nullptr && guarded::close_scope(*state, start);
}

inline text describe_leaks(arena& memory, guarded::scope_start start) {
  guarded::process_state* state = guarded::shared_state();
  return state == nullptr ? "" : guarded::describe_leaks(memory, *state, start);
}

}  // namespace wrappers
HOOKCHECK_DETAIL_END
