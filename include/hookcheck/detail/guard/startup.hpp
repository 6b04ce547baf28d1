// Finding the state that another object has made, or making it.
#pragma once

#include <pthread.h>

#include <cstdlib>

#include "quarantine/verify.hpp"

#include "watch/faults.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Marks an object that uses the guard: by its symbol for whoever inspects the process, and by a
/// note that leads to `anchor` for the other copies.
extern "C" [[gnu::visibility("default"), gnu::noinline]] inline void* hookcheck_guard_v1() {
  HOOKCHECK_DETAIL_NOTE(1, hookcheck_guard_anchor);
  return load(anchor);
}

/// Whether the first `malloc` in load order, those of the guard aside, is that of libc.
[[gnu::noinline, gnu::cold]] inline bool is_over_glibc(const void* interposer) {
  bool answer = false;
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    if (!defines(image, "malloc") || segment_at(image, address_of(interposer)) != nullptr)
      return false;
    answer = defines(image, "gnu_get_libc_version");
    return true;
  });
  return answer;
}

[[gnu::noinline, gnu::cold]] inline depth chosen_depth() {
  char buffer[64];
  const depth_setting asked = read_depth(buffer);
  if (asked.bad_value.empty()) return asked.level;
  message out;
  out.add("hookcheck: HOOKCHECK_GUARD=");
  for (const char letter :
       text{asked.bad_value.data(), smaller(asked.bad_value.size(), sizeof buffer)})
    out.add("{}", {letter >= ' ' && letter <= '~' ? text{&letter, 1} : "?"});
  out.add(" is not one of on, thorough and off; using on\n").print();
  return asked.level;
}

[[gnu::noinline, gnu::cold]] inline process_state* make_state(const heap_calls& underlying,
                                                              const void* interposer) {
  auto* state = make_shared_state<process_state>();
  if (state == nullptr) return nullptr;
  state->underlying = underlying;
  state->interposer = interposer;
  state->process = process_id();
  state->level = chosen_depth();
  state->under_memcheck = runs_under_memcheck();
  state->over_glibc = !state->under_memcheck && is_over_glibc(interposer);
  // Both tools see a bad read by themselves, and a leak checker would not look inside the pages.
  state->uses_pages =
      state->level == depth::thorough && !state->under_memcheck && !has_leak_sanitizer();
  if (state->uses_pages) state->pages = initial_page_budget();
  state->watch_faults = watch_faults;
  return state;
}

/// Sets `anchor`, unless memory is exhausted, and returns whether the state is new. It calls
/// nothing that allocates. The loader's lock keeps two threads or objects from making one each.
[[gnu::noinline, gnu::cold]] inline bool join_or_make_state(const heap_calls& underlying,
                                                            const void* interposer) {
  const errno_keeper keeper;
  __asm__ volatile("" : : "r"(&hookcheck_guard_v1));
  bool is_new = false;
  with_objects_mapped([&] {
    process_state* state = load(anchor);
    if (state == nullptr) state = find_shared_state<process_state>();
    if (state == nullptr) {
      state = make_state(underlying, interposer);
      is_new = state != nullptr;
    }
    store(anchor, state);
  });
  return is_new;
}

/// For the object that made the state.
[[gnu::noinline, gnu::cold]] inline void register_process_hooks() {
  const errno_keeper keeper;
  keep_loaded(address_of(&anchor));
  if (load(anchor)->level == depth::off) return;
  ::pthread_atfork(nullptr, nullptr, [] { recover_from_fork(*load(anchor)); });
  // Not in a child of `fork`, which lacks the pages that RDMA libraries mark `MADV_DONTFORK`.
  static long parent;
  parent = process_id();
  static_cast<void>(std::atexit([] {
    if (process_id() == parent) verify_blocks(*load(anchor), occasion::exit, 0);
  }));
}

/// If guard_malloc.hpp serves the process, this makes it set up the state over the next allocator.
inline void wake_allocator() {
  void* volatile probe = std::malloc(1);
  std::free(probe);
}

[[gnu::noinline, gnu::cold]] inline process_state* start() {
  wake_allocator();
  // Not their addresses: those would miss a rewritten GOT slot, and give a program a PLT stub.
  const heap_calls live{
      [](std::size_t size) { return std::malloc(size); },
      [](std::size_t count, std::size_t size) { return std::calloc(count, size); },
      [](void* memory) { std::free(memory); },
      [](void** memory, std::size_t alignment, std::size_t size) {
        return ::posix_memalign(memory, alignment, size);
      }};
  if (join_or_make_state(live, nullptr)) register_process_hooks();
  return load(anchor);
}

/// Null only if memory is exhausted.
inline process_state* shared_state() {
  process_state* state = load(anchor);
  return state != nullptr ? state : start();
}

/// Not `initial-exec`: an old loader has room for only a few plugins with static TLS.
inline thread_slot& own_slot() {
  static thread_local thread_slot slot;
  return slot;
}

HOOKCHECK_DETAIL_GUARD_END
