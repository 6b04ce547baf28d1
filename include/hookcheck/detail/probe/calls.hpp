// Calling an entry point at a given address. The compiler never learns which function that is, so
// it cannot assume the alignment of the result or drop a pair of calls.
#pragma once

#include <cstddef>

#include "../model/entry_points.hpp"
#include "../sys/raw.hpp"

HOOKCHECK_DETAIL_BEGIN

// `std::align_val_t` is passed as a `size_t`, and `std::nothrow` as an address that nobody reads.
inline void* call_allocation(entry_id entry, address function, std::size_t size,
                             std::size_t alignment) {
  using std::size_t;
  const char tag = 0;
  void* block = nullptr;
  switch (call_of(entry)) {
    case signature::size:
    case signature::page_aligned:
      return pointer_at<void*(size_t)>(function)(size);
    case signature::size_nothrow:
      return pointer_at<void*(size_t, const char*)>(function)(size, &tag);
    case signature::count_size:
      return pointer_at<void*(size_t, size_t)>(function)(1, size);
    case signature::alignment_size:
      return pointer_at<void*(size_t, size_t)>(function)(alignment, size);
    case signature::result_alignment_size:
      return pointer_at<int(void**, size_t, size_t)>(function)(&block, alignment, size) == 0
                 ? block
                 : nullptr;
    case signature::size_alignment:
      return pointer_at<void*(size_t, size_t)>(function)(size, alignment);
    case signature::size_alignment_nothrow:
      return pointer_at<void*(size_t, size_t, const char*)>(function)(size, alignment, &tag);
    case signature::block_size:
      return pointer_at<void*(void*, size_t)>(function)(nullptr, size);
    case signature::block_count_size:
      return pointer_at<void*(void*, size_t, size_t)>(function)(nullptr, 1, size);
    default:
      return nullptr;
  }
}

/// One function of the process, with the entry point whose signature it has.
struct callee {
  entry_id entry = no_entry;
  address function = 0;
};

/// Null on failure, also where `operator new` throws.
[[gnu::noinline]] inline void* allocate_by(callee from, std::size_t size, std::size_t alignment) {
#if defined(__cpp_exceptions)
  try {
    return call_allocation(from.entry, from.function, size, alignment);
  } catch (...) {
    return nullptr;
  }
#else
  return call_allocation(from.entry, from.function, size, alignment);
#endif
}

[[gnu::noinline]] inline void release_by(callee to, void* block, std::size_t size,
                                         std::size_t alignment) {
  using std::size_t;
  const char tag = 0;
  switch (call_of(to.entry)) {
    case signature::release:
      return pointer_at<void(void*)>(to.function)(block);
    case signature::release_size:
      return pointer_at<void(void*, size_t)>(to.function)(block, size);
    case signature::release_nothrow:
      return pointer_at<void(void*, const char*)>(to.function)(block, &tag);
    case signature::release_alignment:
      return pointer_at<void(void*, size_t)>(to.function)(block, alignment);
    case signature::release_size_alignment:
      return pointer_at<void(void*, size_t, size_t)>(to.function)(block, size, alignment);
    case signature::release_alignment_nothrow:
      return pointer_at<void(void*, size_t, const char*)>(to.function)(block, alignment, &tag);
    default:
      return;
  }
}

HOOKCHECK_DETAIL_END
