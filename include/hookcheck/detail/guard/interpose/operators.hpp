// The bodies of the replaced `operator new` and `operator delete`.
#pragma once

#include "entries.hpp"
#include "new_handler.hpp"

HOOKCHECK_DETAIL_BEGIN
namespace guarded {

[[gnu::noinline, gnu::cold]] inline void* new_after_failure(std::size_t size, std::size_t alignment,
                                                            origin from, address site) {
  return retry_with_new_handler([=] {
    return allocate_slowly(own_slot(), {size, alignment, from}, site);
  });
}

[[gnu::always_inline]] inline void* new_or_throw(std::size_t size, std::size_t alignment,
                                                 origin from, address site) {
  void* memory = allocate_for(own_slot(), size, alignment, from, false, site);
  if (memory == nullptr) memory = new_after_failure(size, alignment, from, site);
  if (memory == nullptr) throw_bad_alloc();
  return memory;
}

inline void* new_or_null(std::size_t size, std::size_t alignment, origin from,
                         address site) noexcept {
  if (void* memory = allocate_for(own_slot(), size, alignment, from, false, site)) return memory;
#ifdef __cpp_exceptions
  try {
    return new_after_failure(size, alignment, from, site);
  } catch (...) {
    return nullptr;
  }
#else
  return new_after_failure(size, alignment, from, site);
#endif
}

[[gnu::always_inline]] inline void delete_block(void* memory, origin from, std::size_t size,
                                                std::size_t alignment, address site) noexcept {
  release_for(own_slot(), memory, {from, size, alignment}, site);
}

}  // namespace guarded
HOOKCHECK_DETAIL_END
