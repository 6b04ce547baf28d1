// The wrappers without a guard: blocks that are exactly those of `malloc` and `posix_memalign`.
#pragma once

#include <malloc.h>
#include <stdlib.h>

#include <cstring>

#include "../../model/heap_api.hpp"
#include "../../sys/raw.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline constexpr std::size_t natural_alignment = alignof(std::max_align_t);

inline void* fail_with(int reason) {
  errno = reason;
  return nullptr;
}

/// The greatest power of two that divides the address.
inline std::size_t alignment_of(const void* memory) {
  // Through a volatile: the compiler would assume what the allocator promises.
  const volatile auto opaque = reinterpret_cast<std::uintptr_t>(memory);
  const std::uintptr_t value = opaque;
  return value & (~value + 1);
}

/// `widest` keeps the greatest alignment that was ever asked for.
inline void* plain_allocate(std::size_t size, std::size_t alignment, bool zeroed,
                            std::size_t* widest) {
  if (!is_power_of_two(alignment)) return fail_with(EINVAL);
  if (size > PTRDIFF_MAX) return fail_with(ENOMEM);
  if (alignment <= natural_alignment) {
    if (size < alignment) size = alignment;  // a smaller block is owed less alignment
    return zeroed ? ::calloc(1, size) : ::malloc(size);
  }
  raise_to(*widest, alignment);
  // One known allocator misaligns some sizes that are multiples of the alignment, and no others.
  for (std::size_t extra = size == 0 ? 1 : 0; extra <= 2; ++extra) {
    void* memory = nullptr;
    if (const int failure = ::posix_memalign(&memory, alignment, size + extra))
      return fail_with(failure);
    if (alignment_of(memory) >= alignment) return zeroed ? std::memset(memory, 0, size) : memory;
    ::free(memory);
  }
  return fail_with(ENOMEM);
}

/// With no header to ask, a block keeps what alignment it has, up to the widest ever asked for.
inline void* plain_reallocate(void* old, std::size_t size, std::size_t* widest) {
  if (size > PTRDIFF_MAX) return fail_with(ENOMEM);
  std::size_t alignment = __atomic_load_n(widest, __ATOMIC_RELAXED);
  if (alignment_of(old) < alignment) alignment = alignment_of(old);
  if (alignment <= natural_alignment)
    return ::realloc(old, size < natural_alignment ? natural_alignment : size);
  void* moved = plain_allocate(size, alignment, false, widest);
  if (moved == nullptr) return nullptr;
  const std::size_t usable = ::malloc_usable_size(old);
  std::memcpy(moved, old, usable < size ? usable : size);
  ::free(old);
  return moved;
}

HOOKCHECK_DETAIL_GUARD_END
