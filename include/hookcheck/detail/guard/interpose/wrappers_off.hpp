// What guard.hpp calls when HOOKCHECK_NO_GUARD is defined.
#pragma once

#include "../blocks/plain.hpp"
#include "../interface.hpp"

HOOKCHECK_DETAIL_BEGIN
namespace wrappers {

// Weak and exported, so that libraries share it. An inline variable would keep them from unloading.
[[gnu::weak, gnu::visibility("default")]] extern std::size_t widest_alignment;
// NOLINTNEXTLINE(misc-definitions-in-headers)
std::size_t widest_alignment = 0;

[[gnu::always_inline]] inline void* allocate(std::size_t size, std::size_t alignment, bool zeroed) {
  return guarded::plain_allocate(size, alignment, zeroed, &widest_alignment);
}

[[gnu::always_inline]] inline void* reallocate(void* old, std::size_t size) {
  return guarded::plain_reallocate(old, size, &widest_alignment);
}

[[gnu::always_inline]] inline void deallocate(void* memory, std::size_t /*size*/ = 0) {
  ::free(memory);
}
[[gnu::always_inline]] inline std::size_t verify() { return 0; }
[[gnu::always_inline]] inline guard::usage current_usage() { return {}; }
[[gnu::always_inline]] inline guard::violation_handler set_handler(
    guard::violation_handler /*handler*/) {
  return nullptr;
}

[[gnu::always_inline]] inline guarded::open_scope* begin_scope() { return nullptr; }
[[gnu::always_inline]] inline guard::scope_result end_scope(guarded::open_scope* /*it*/) {
  return {0, 0, 0, 0, ""};
}
[[gnu::always_inline]] inline void drop_scope(guarded::open_scope* /*it*/) {}

}  // namespace wrappers
HOOKCHECK_DETAIL_END
