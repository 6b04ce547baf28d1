// The bodies of the replaced malloc family, and the allocator that they forward to.
#pragma once

#include <malloc.h>

#include "entries.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

struct next_allocator {
  heap_calls basic;
  void* (*realloc)(void*, std::size_t);

  std::size_t (*usable_size)(void*);
};

struct interposer {
  next_allocator next;
  bool is_ready;
  bool is_bypassed;  ///< `malloc` leads elsewhere, so nothing that we hand out would come back
  bool is_guarding;  ///< false at depth `off`, and below another copy of the guard
};

inline interposer this_interposer;

/// `initial-exec`, since the loader calls `malloc` to set up any other kind.
inline thread_slot& interposer_slot() {
  static __thread thread_slot slot __attribute__((tls_model("initial-exec")));
  return slot;
}

template <class Function>
void find_next(Function*& function, const char* name) {
  function = pointer_at<Function>(next_definition(name));
  if (function != nullptr) return;
  message{}
      .add(
          "hookcheck: no {} comes after guard_malloc.hpp; it must be in a dynamically linked "
          "program, or in a library that is loaded before libc\n",
          {name})
      .print();
  std::abort();
}

[[gnu::noinline, gnu::cold]] inline void prepare_interposer(bool is_bypassed) {
  with_objects_mapped([=] {
    interposer& self = this_interposer;
    if (load(self.is_ready)) return;
    find_next(self.next.basic.malloc, "malloc");
    find_next(self.next.basic.calloc, "calloc");
    find_next(self.next.basic.free, "free");
    find_next(self.next.realloc, "realloc");
    find_next(self.next.basic.posix_memalign, "posix_memalign");
    find_next(self.next.usable_size, "malloc_usable_size");
    self.is_bypassed = is_bypassed;
    self.is_guarding = !is_bypassed && join_or_make_state(self.next.basic, &self) &&
                       load(anchor)->level != depth::off;
    store(self.is_ready, true);
  });
}

/// Null when calls are only to be passed on.
inline process_state* guarding_state() {
  if (!load(this_interposer.is_ready)) prepare_interposer(false);
  return this_interposer.is_guarding ? load(anchor) : nullptr;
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
  if (serves_process() && load(anchor) != nullptr && load(anchor)->interposer == &this_interposer)
    register_process_hooks();
}

[[gnu::noinline]] inline void* malloc_at_depth(std::size_t size, bool zeroed, address site) {
  if (process_state* state = guarding_state()) {
    return allocate_slow_path(*state, interposer_slot(),
                              {size, least_alignment, origin::malloc, zeroed}, site);
  }
  const heap_calls& next = this_interposer.next.basic;
  return zeroed ? next.calloc(1, size) : next.malloc(size);
}

[[gnu::noinline]] inline void free_at_depth(void* memory, address site) {
  if (memory == nullptr) return;
  process_state* state = guarding_state();
  if (state == nullptr) return this_interposer.next.basic.free(memory);
  release_slow_path(*state, interposer_slot(), address_of(memory), {origin::malloc}, site);
}

[[gnu::always_inline]] inline void* guarded_malloc(std::size_t size, bool zeroed, address site) {
  void* memory = allocate_fast_path(interposer_slot().fast, size, origin::malloc, site);
  if (memory == nullptr) return malloc_at_depth(size, zeroed, site);
  return zeroed ? std::memset(memory, 0, size) : memory;
}

[[gnu::always_inline]] inline void guarded_free(void* memory, address site) {
  if (!release_fast_path(interposer_slot().fast, address_of(memory), {origin::malloc}, site))
    free_at_depth(memory, site);
}

/// As in glibc, a size of zero frees the block.
inline void* guarded_realloc(void* old, std::size_t size, address site) {
  if (old == nullptr) return guarded_malloc(size, false, site);
  process_state* state = guarding_state();
  if (state == nullptr) return this_interposer.next.realloc(old, size);
  if (size != 0)
    return resize(*state, interposer_slot(), old, size, origin::malloc, site,
                  this_interposer.next.realloc);
  free_at_depth(old, site);
  return nullptr;
}

inline void* guarded_aligned(std::size_t alignment, std::size_t size, address site) {
  if (!is_power_of_two(alignment)) return fail_with(EINVAL);
  if (process_state* state = serves_process() ? guarding_state() : nullptr) {
    if (alignment <= least_alignment) return guarded_malloc(size, false, site);
    return allocate_slow_path(*state, interposer_slot(), {size, alignment, origin::malloc}, site);
  }
  void* memory = nullptr;
  const int failure =
      this_interposer.next.basic.posix_memalign(&memory, larger(alignment, sizeof memory), size);
  return failure == 0 ? memory : fail_with(failure);
}

/// As in glibc, `memalign` rounds an alignment up to a power of two.
inline void* guarded_memalign(std::size_t alignment, std::size_t size, address site) {
  std::size_t rounded = 1;
  while (rounded != 0 && rounded < alignment) rounded *= 2;
  return guarded_aligned(rounded, size, site);
}

inline int guarded_posix_memalign(void** result, std::size_t alignment, std::size_t size,
                                  address site) {
  if (alignment < sizeof(void*)) return EINVAL;
  const errno_keeper keeper;
  void* memory = guarded_aligned(alignment, size, site);
  if (memory == nullptr) return errno;
  *result = memory;
  return 0;
}

inline void* aligned_by_rare_name(std::size_t alignment, std::size_t size, address site) {
  return serves_process() ? guarded_memalign(alignment, size, site) : ::memalign(alignment, size);
}

/// Exactly the size that was asked for: the next byte is a canary.
inline std::size_t guarded_usable_size(void* memory) {
  if (memory == nullptr) return 0;
  const process_state* state = guarding_state();
  const address user = address_of(memory);
  const block_state now = state == nullptr ? block_state::unknown : state->shadow.state_of(user);
  if (now == block_state::unknown || now == block_state::released)
    return this_interposer.next.usable_size(memory);
  const private_access access;
  return (now == block_state::live || now == block_state::live_reported) && has_valid_checksum(user)
             ? read_header(user).size
             : 0;
}

HOOKCHECK_DETAIL_GUARD_END
