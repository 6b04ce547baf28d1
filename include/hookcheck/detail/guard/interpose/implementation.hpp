// The functions of ../interface.hpp that the wrappers and the operators call.
#pragma once

#include "../scope/scope.hpp"
#include "entries.hpp"

// NOLINTBEGIN(misc-definitions-in-headers): one source of the library includes this
HOOKCHECK_DETAIL_INTERFACE_BEGIN

HOOKCHECK_DETAIL_FAST_CALL void* allocate(std::size_t size, std::size_t alignment, heap_api from,
                                          bool zeroed, call_site site) noexcept {
  return guarded::allocate_for(guarded::own_slot(), size, alignment, from, zeroed, site);
}

HOOKCHECK_DETAIL_FAST_CALL void deallocate(void* block, heap_api from, std::size_t size,
                                           std::size_t alignment, call_site site) noexcept {
  guarded::release_for(guarded::own_slot(), block, {from, size, alignment}, site);
}

HOOKCHECK_DETAIL_FAST_CALL void* reallocate(void* block, std::size_t size,
                                            call_site site) noexcept {
  return guarded::resize_for(guarded::own_slot(), block, size, heap_api::wrapper, site);
}

HOOKCHECK_DETAIL_CALL std::size_t verify(call_site site) noexcept {
  guarded::process_state* state = guarded::shared_state();
  return state == nullptr ? 0 : guarded::verify_blocks(*state, checkpoint::verify, site);
}

HOOKCHECK_DETAIL_CALL void start_guard() noexcept { guarded::shared_state(); }

HOOKCHECK_DETAIL_CALL guard::usage current_usage() noexcept {
  guarded::process_state* state = guarded::shared_state();
  return state == nullptr ? guard::usage{} : guarded::usage_of(*state);
}

HOOKCHECK_DETAIL_CALL guard::violation_handler set_handler(
    guard::violation_handler handler) noexcept {
  guarded::process_state* state = guarded::shared_state();
  return state == nullptr ? nullptr
                          : __atomic_exchange_n(&state->handler, handler, __ATOMIC_ACQ_REL);
}

HOOKCHECK_DETAIL_CALL guarded::open_scope* begin_scope() noexcept {
  guarded::process_state* state = guarded::shared_state();
  return state == nullptr ? nullptr : guarded::begin_scope(*state);
}

HOOKCHECK_DETAIL_CALL guard::scope_result end_scope(guarded::open_scope* it,
                                                    call_site site) noexcept {
  if (it == nullptr) return {0, 0, 0, 0, "hookcheck: there was no memory to check this scope\n"};
  return guarded::end_scope(*it, site);
}

HOOKCHECK_DETAIL_CALL void drop_scope(guarded::open_scope* it) noexcept {
  if (it != nullptr) guarded::drop_scope(*it);
}

HOOKCHECK_DETAIL_INTERFACE_END
// NOLINTEND(misc-definitions-in-headers)
