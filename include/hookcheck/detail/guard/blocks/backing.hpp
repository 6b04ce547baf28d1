// Getting the memory for a block, and giving it back.
#pragma once

#include "memcheck_pool.hpp"
#include "plain.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Marks the calls that may run a hook on `mmap` or `munmap`. If that hook allocates or frees, the
/// guard must not map or unmap on its behalf, or the two would call each other without end.
class reentrancy_guard : pinned {
 public:
  explicit reentrancy_guard(thread_record& mine)
      : mine_(mine), is_nested_(load(mine.is_in_allocator)) {
    store(mine.is_in_allocator, true);
  }
  ~reentrancy_guard() { store(mine_.is_in_allocator, is_nested_); }

  bool is_nested() const { return is_nested_; }

 private:
  thread_record& mine_;
  bool is_nested_;
};

inline std::size_t body_size(const block& it) { return larger(it.size, it.capacity) + canary_size; }

/// glibc trims its heap far more often after `malloc` than after an aligned call, and the page
/// faults that follow would be charged to the guard. So an aligned array is still asked for as one.
inline bool place_aligned_array(const heap_calls& underlying, block& it) {
  const std::size_t offset = round_up(wide_header_size, it.alignment);
  void* base = nullptr;
  if (underlying.posix_memalign(&base, it.alignment, offset + body_size(it)) != 0) return false;
  it.base = address_of(base);
  it.user = it.base + offset;
  if (alignment_of(base) >= it.alignment) return true;
  underlying.free(base);
  return false;
}

/// The allocator is trusted with no alignment, not even 16 bytes, until the address shows it.
inline bool place_on_heap(const heap_calls& underlying, block& it, bool zeroed) {
  const std::size_t bare = wide_header_size + body_size(it);
  for (std::size_t padding = it.alignment - least_alignment;; padding = it.alignment - 1) {
    it.base = address_of(zeroed ? underlying.calloc(1, bare + padding)
                                : underlying.malloc(bare + padding));
    if (it.base == 0) return false;
    it.user = round_up(it.base + wide_header_size, it.alignment);
    if (it.user - it.base <= wide_header_size + padding) return true;
    underlying.free(pointer_at<void>(it.base));
  }
}

/// Sets `base`, `user` and `store`.
inline bool place(process_state& state, block& it, bool zeroed) {
  if (state.under_memcheck) {
    it.store = backing::memcheck_pool;
    it.base = take_piece(state, piece_size(it));
    it.user = round_up(it.base + wide_header_size, it.alignment);
    const private_access access;
    if (it.base != 0 && zeroed && piece_size(it) <= largest_piece) fill(it.user, it.size, 0);
    return it.base != 0;
  }
  it.store = backing::heap;
  const bool is_aligned_array = state.over_glibc && !zeroed && it.size > least_page &&
                                it.alignment > least_alignment && it.alignment <= page_size();
  return (is_aligned_array && place_aligned_array(state.underlying, it)) ||
         place_on_heap(state.underlying, it, zeroed);
}

/// No lock may be held: the allocator's hooks may allocate.
[[gnu::noinline]] inline void give_back(process_state& state, const block& it) {
  switch (it.store) {
    case backing::heap:
      return state.underlying.free(pointer_at<void>(it.base));
    case backing::pages:
      return return_pages(state, it);
    case backing::memcheck_pool:
      return return_piece(state, it);
  }
}

HOOKCHECK_DETAIL_GUARD_END
