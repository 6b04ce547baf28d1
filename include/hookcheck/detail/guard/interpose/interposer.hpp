// The bodies of the replaced malloc family.
#pragma once

#include <malloc.h>

#include "redirects.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

struct interposer {
  bool is_ready;
  bool is_bypassed;  ///< `malloc` leads elsewhere, so nothing that we hand out would come back
  bool is_guarding;  ///< false at depth `off`, and below another copy of the guard
  bool passes_on;    ///< it is ready, and not guarding
};

inline interposer this_interposer;

[[gnu::noinline, gnu::cold]] inline void prepare_interposer(bool is_bypassed) {
  with_objects_mapped([=] {
    interposer& self = this_interposer;
    if (load(self.is_ready)) return;
    find_next_allocator();
    self.is_bypassed = is_bypassed;
    self.is_guarding =
        !is_bypassed && join_or_make_state(next_heap(), &self) && load(anchor)->level != depth::off;
    if (self.is_guarding) redirect_other_names();
    store(self.passes_on, !self.is_guarding);
    store(self.is_ready, true);
  });
}

/// Null when a new block is to come from the next allocator as it is.
inline process_state* guarding_state() {
  if (!load(this_interposer.is_ready)) prepare_interposer(false);
  return this_interposer.is_guarding && !this_thread().is_in_next ? load(anchor) : nullptr;
}

/// Null when `memory` is to be passed on unchecked. A hook may free a guarded block.
inline process_state* state_for(const void* memory) {
  if (process_state* state = guarding_state()) return state;
  return this_interposer.is_guarding && is_guarded(*load(anchor), address_of(memory)) ? load(anchor)
                                                                                      : nullptr;
}

/// False if `malloc` leads elsewhere, as when an emulator or an earlier library has taken the usual
/// names. The rarer names that are left to us then have to follow those.
inline bool serves_process() {
  if (!load(this_interposer.is_ready)) wake_allocator();
  if (!load(this_interposer.is_ready)) prepare_interposer(true);
  return !this_interposer.is_bypassed;
}

/// Run from a constructor, not from the first `malloc`, whose caller may hold any lock of libc.
inline void finish_interposer() {
  if (!serves_process() || load(anchor) == nullptr || load(anchor)->interposer != &this_interposer)
    return;
  register_process_hooks();
  hold_error_stream(load(anchor)->output.streams);
}

// A thread that has the fast path goes straight to the front end. For any other these decide
// whether the call is the guard's at all.

[[gnu::noinline]] inline void* malloc_or_pass_on(std::size_t size, bool zeroed,
                                                 address site) noexcept {
  if (guarding_state() != nullptr)
    return allocate_at_depth(this_thread().slot, size, least_alignment, heap_api::malloc, zeroed,
                             site);
  const next_call scope;
  return zeroed ? next.basic.calloc(1, size) : next.basic.malloc(size);
}

[[gnu::noinline]] inline void free_or_pass_on(void* memory, address site) noexcept {
  if (memory == nullptr) return;
  if (state_for(memory) == nullptr) return call_next(next.basic.free, memory);
  release_guarded(address_of(memory), {heap_api::malloc}, site);
}

[[gnu::always_inline]] inline void* guarded_malloc(std::size_t size, bool zeroed, address site) {
  thread_slot& slot = this_thread().slot;
  if (__builtin_expect(slot.fast != nullptr, 1))
    return allocate_for(slot, size, least_alignment, heap_api::malloc, zeroed, site);
  if (!load(this_interposer.passes_on)) return malloc_or_pass_on(size, zeroed, site);
  return zeroed ? next.basic.calloc(1, size) : next.basic.malloc(size);
}

[[gnu::always_inline]] inline void guarded_free(void* memory, address site) {
  thread_slot& slot = this_thread().slot;
  if (__builtin_expect(slot.fast != nullptr, 1))
    return release_for(slot, memory, {heap_api::malloc}, site);
  load(this_interposer.passes_on) ? next.basic.free(memory) : free_or_pass_on(memory, site);
}

inline void* guarded_realloc(void* old, std::size_t size, address site) {
  if (old == nullptr) return guarded_malloc(size, false, site);
  if (this_thread().slot.fast == nullptr && state_for(old) == nullptr)
    return next_realloc(old, size);
  return resize_guarded(old, size, site);
}

/// `alignment` is a power of two. Null on failure, with any `errno`.
inline void* guarded_aligned(std::size_t alignment, std::size_t size, address site) {
  if (guarding_state() != nullptr)
    return allocate_for(this_thread().slot, size, alignment, heap_api::malloc, false, site);
  void* memory = nullptr;
  const int failure =
      call_next(next.posix_memalign, &memory, larger(alignment, sizeof memory), size);
  return failure == 0 ? memory : fail_with(failure);
}

/// Allocators differ on an alignment that is no power of two and on a size of zero, so `same_name`
/// decides whether there is a block. So it does for any request that `is_odd`.
inline void* guarded_memalign(const aligned_call& same_name, std::size_t alignment,
                              std::size_t size, address site, bool is_odd = false) {
  const bool may_ask = serves_process();
  if (this_thread().is_in_next) return same_name.allocate(alignment, size);
  std::size_t rounded = 1;
  while (rounded != 0 && rounded < alignment) rounded *= 2;
  // An old glibc hangs or overflows on such numbers.
  if (rounded == 0 || size > PTRDIFF_MAX) return fail_with(rounded == 0 ? EINVAL : ENOMEM);
  if (may_ask && (is_odd || rounded != alignment || size == 0)) {
    void* answer = call_next(same_name.allocate, alignment, size);
    if (answer == nullptr) return nullptr;
    call_next(same_name.free, answer);
  }
  return guarded_aligned(rounded, size, site);
}

/// They also differ on `errno` after a failure, so the next one is left to fail.
inline int guarded_posix_memalign(void** result, std::size_t alignment, std::size_t size,
                                  address site) {
  if (serves_process() && guarding_state() != nullptr && alignment >= sizeof(void*) &&
      is_power_of_two(alignment)) {
    const errno_keeper keeper;
    if (void* memory = guarded_aligned(alignment, size, site)) {
      *result = memory;
      return 0;
    }
  }
  return call_next(next.posix_memalign, result, alignment, smaller(size, PTRDIFF_MAX));
}

inline void* aligned_by_rare_name(const aligned_call& same_name, std::size_t alignment,
                                  std::size_t size, address site, bool is_odd = false) {
  if (serves_process() || this_thread().is_in_next)
    return guarded_memalign(same_name, alignment, size, site, is_odd);
  // The program's own `memalign` may be a wrapper around one of those names.
  const next_call scope;
  void* (*volatile usual)(std::size_t, std::size_t) = ::memalign;
  return usual(alignment, size);
}

/// Only the loader gives such a block to the program's `free`. Anyone else means libc's heap.
inline void* guarded_libc_memalign(std::size_t alignment, std::size_t size, address site) {
  if (serves_process() || defines(object_holding(site).image, "_rtld_global"))
    return aligned_by_rare_name(next.libc_memalign, alignment, size, site);
  return next.libc_memalign.allocate(alignment, size);
}

inline void* guarded_pages(paged_call* const& same_name, std::size_t size, address site) {
  return this_thread().is_in_next ? same_name(size)
                                  : aligned_by_rare_name(next.memalign, page_size(), size, site);
}

/// Exactly the size that was asked for: the next byte is a canary.
inline std::size_t guarded_usable_size(void* memory) {
  if (memory == nullptr) return 0;
  const process_state* state = state_for(memory);
  return state != nullptr && is_guarded(*state, address_of(memory))
             ? live_block(*state, address_of(memory)).size
             : call_next(next.usable_size, memory);
}

HOOKCHECK_DETAIL_GUARD_END
