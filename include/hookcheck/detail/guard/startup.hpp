// Finding the state that another object has made, or making it.
#pragma once

#include <pthread.h>

#include <cstdlib>

#include "endings.hpp"
#include "settings.hpp"
#include "thread_records.hpp"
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

using realloc_call = void*(void*, std::size_t);

/// Both tools see a bad access by themselves, and a leak checker would not look inside the pages.
inline bool may_use_pages(const process_state& state) {
  return !state.under_memcheck && !has_leak_sanitizer();
}

[[gnu::noinline, gnu::cold]] inline process_state* make_state(const heap_calls& underlying,
                                                              realloc_call* reallocate,
                                                              const void* interposer) {
  auto* state = make_shared_state<process_state>();
  if (state == nullptr) return nullptr;
  state->underlying = underlying;
  state->interposer = interposer;
  state->process = process_id();
  state->level = chosen_depth();
  state->under_memcheck = runs_under_memcheck();
  state->over_glibc = !state->under_memcheck && is_over_glibc(interposer);
  state->uses_pages = state->level == depth::thorough && may_use_pages(*state);
  if (state->uses_pages) state->pages = initial_page_budget();
  state->later.realloc = reallocate;
  return state;
}

/// Adds what release 0.1 lacks, also to a state that it has made. False if memory is exhausted.
[[gnu::noinline, gnu::cold]] inline bool complete_state(process_state& state) {
  later_state& later = state.later;
  if (map_once(later.tables, sizeof(process_tables)) == nullptr) return false;
  if (state.level == depth::off) return true;
  state.watch_faults = watch_faults;
  later.first_process = process_id();
  later.reserve = map_pages(reserve_size, MAP_NORESERVE);
  later.limits_address_space = smaller(soft_limit(RLIMIT_AS), soft_limit(RLIMIT_DATA)) != unlimited;
  later.has_thread_key = ::pthread_key_create(&later.thread_key, end_thread) == 0;
  read_settings(later);
  if (later.watch.is_on && may_use_pages(state)) {
    if (!state.uses_pages) state.pages = initial_page_budget();
    if (later.watch.id.target < aim::front) open_watchpoints(later.watch);
  }
  return true;
}

enum class joining : unsigned char { joined, completed, made };

/// Sets `anchor`, unless memory is exhausted. It calls nothing that allocates. The loader's lock
/// keeps two threads or objects from making one each.
[[gnu::noinline, gnu::cold]] inline joining join_or_make_state(const heap_calls& underlying,
                                                               realloc_call* reallocate,
                                                               const void* interposer) {
  const errno_keeper keeper;
  __asm__ volatile("" : : "r"(&hookcheck_guard_v1));
  joining how = joining::joined;
  with_objects_mapped([&] {
    process_state* state = load(anchor);
    if (state == nullptr) state = find_shared_state<process_state>();
    const bool is_new = state == nullptr;
    if (is_new) state = make_state(underlying, reallocate, interposer);
    if (state != nullptr && state->later.tables == nullptr) {
      if (!complete_state(*state)) return;
      how = is_new ? joining::made : joining::completed;
    }
    store(anchor, state);
  });
  return how;
}

/// For the object that made or completed the state.
[[gnu::noinline, gnu::cold]] inline void register_process_hooks() {
  const errno_keeper keeper;
  keep_loaded(address_of(&anchor));
  if (load(anchor)->level == depth::off) return;
  ::pthread_atfork([] { stop_unwinding_for_fork(load(anchor)->later); },
                   [] { resume_unwinding(load(anchor)->later); },
                   [] {
                     recover_from_fork(*load(anchor));
                     store(load(anchor)->later.forking, 0);
                   });
  static_cast<void>(std::atexit([] { sweep_at_end(*load(anchor), occasion::exit, 0); }));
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
  const auto reallocate = [](void* memory, std::size_t size) { return std::realloc(memory, size); };
  if (join_or_make_state(live, reallocate, nullptr) != joining::joined) register_process_hooks();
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
