// Calling the allocator that comes after the replaced malloc family.
#pragma once

#include "../startup.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// With the `free` of the same library, which need not be the next one.
struct aligned_call {
  void* (*allocate)(std::size_t, std::size_t);
  void (*free)(void*);
};

using paged_call = void*(std::size_t);

struct next_allocator {
  heap_calls basic;
  int (*posix_memalign)(void**, std::size_t, std::size_t);
  std::size_t (*usable_size)(void*);
  aligned_call memalign;
  aligned_call aligned_alloc;
  aligned_call libc_memalign;
  paged_call* valloc;
  paged_call* pvalloc;
  bool is_plain_glibc;  ///< one without hook variables, which never calls back
};

inline next_allocator next;

struct interposer_thread {
  thread_slot slot;
  bool is_in_next;
};

/// `initial-exec`, since the loader calls `malloc` to set up any other kind.
inline interposer_thread& this_thread() {
  static __thread interposer_thread mine __attribute__((tls_model("initial-exec")));
  return mine;
}

/// Some allocators, tracers and hooks call their own entry points by the public names, which are
/// ours. Within this scope such a call misses the fast path, and is then passed on as it is.
class next_call : pinned {
 public:
  next_call() {
    this_thread().slot.fast = nullptr;
    this_thread().is_in_next = true;
  }
  ~next_call() {
    this_thread().slot.fast = before_.slot.fast;
    this_thread().is_in_next = before_.is_in_next;
  }

 private:
  interposer_thread before_ = this_thread();
};

template <class Function, class... Arguments>
auto call_next(Function* function, Arguments... arguments) {
  const next_call scope;
  return function(arguments...);
}

inline void* next_realloc(void* old, std::size_t size) noexcept {
  return call_next(next.basic.realloc, old, size);
}

/// What the guard takes its memory from.
inline heap_calls next_heap() {
  if (next.is_plain_glibc) return next.basic;
  return {[](std::size_t size) noexcept { return call_next(next.basic.malloc, size); },
          [](std::size_t count, std::size_t size) noexcept {
            return call_next(next.basic.calloc, count, size);
          },
          next_realloc, [](void* memory) noexcept { call_next(next.basic.free, memory); }};
}

[[gnu::noinline, gnu::cold]] inline address required_definition(const char* name) {
  if (const address found = next_definition(name)) return found;
  message{}
      .add(
          "hookcheck: no {} comes after guard_malloc.hpp; it must be in a dynamically linked "
          "program, or in a library that is loaded before libc\n",
          {name})
      .print();
  std::abort();
}

template <class Function>
void find_next(Function*& function, const char* name) {
  function = pointer_at<Function>(required_definition(name));
}

[[gnu::noinline, gnu::cold]] inline void find_next(aligned_call& call, const char* name) {
  find_next(call.allocate, name);
  const address own_free = find_address(object_holding(address_of(call.allocate)).image, "free");
  call.free = own_free != 0 ? pointer_at<void(void*)>(own_free) : next.basic.free;
}

[[gnu::noinline, gnu::cold]] inline void find_next_allocator() {
  find_next(next.basic.malloc, "malloc");
  find_next(next.basic.calloc, "calloc");
  find_next(next.basic.free, "free");
  find_next(next.posix_memalign, "posix_memalign");
  find_next(next.basic.realloc, "realloc");
  find_next(next.usable_size, "malloc_usable_size");
  find_next(next.memalign, "memalign");
  find_next(next.libc_memalign, "__libc_memalign");
  find_next(next.valloc, "valloc");
  find_next(next.pvalloc, "pvalloc");
  find_next(next.aligned_alloc,
            next_definition("aligned_alloc") != 0 ? "aligned_alloc" : "memalign");
  // glibc 2.34 gave up its hooks, and took `dlopen` in.
  const elf_image libc = libc_image();
  next.is_plain_glibc = defines(libc, "dlopen");
  for (const address function :
       {address_of(next.basic.malloc), address_of(next.basic.calloc), address_of(next.basic.free),
        address_of(next.posix_memalign), address_of(next.basic.realloc)})
    next.is_plain_glibc = next.is_plain_glibc && segment_at(libc, function) != nullptr;
}

/// Whether the next allocator answers `realloc(block, 0)` with an empty block, and not with null.
inline bool next_keeps_empty_blocks() {
  if (next.is_plain_glibc) return false;
  const next_call scope;
  void* left = next.basic.realloc(next.basic.malloc(1), 0);
  if (left != nullptr) next.basic.free(left);
  return left != nullptr;
}

HOOKCHECK_DETAIL_GUARD_END
