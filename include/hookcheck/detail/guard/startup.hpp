// Finding the state that another object has made, or making it.
#pragma once

#include <pthread.h>

#include <cstdlib>

#include "endings.hpp"
#include "thread_records.hpp"
#include "watch/faults.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Whether the first `malloc` in load order, those of the guard aside, is that of libc.
[[gnu::noinline, gnu::cold]] inline bool is_over_glibc(const void* interposer) {
  const auto is_next = [=](const elf_image& image) {
    return defines(image, "malloc") && segment_at(image, address_of(interposer)) == nullptr;
  };
  return is_libc(find_object(is_next).image);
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
  arena memory;
  const options asked = read_variables_of(option_owner::guard, memory);
  state->level = asked.level;
  state->under_memcheck = runs_under_memcheck();
  state->over_glibc = !state->under_memcheck && is_over_glibc(interposer);
  state->uses_pages = state->level == depth::thorough && may_use_pages(*state);
  if (state->uses_pages) state->pages = initial_page_budget();
  state->realloc = reallocate;
  if (state->level == depth::off) return state;
  state->first_process = process_id();
  state->reserve = map_pages(reserve_size, MAP_NORESERVE);
  state->limits_address_space =
      smaller(soft_limit(RLIMIT_AS), soft_limit(RLIMIT_DATA)) != unlimited;
  state->has_thread_key = ::pthread_key_create(&state->thread_key, end_thread) == 0;
  state->exit_code = libc_function("exit");
  keep_output(state->output, memory, asked);
  state->keeps_going = asked.keeps_going;
  for (const violation_type& name : violation_types) {
    if (lists(asked.ignored, name.id)) state->ignored |= 1U << static_cast<unsigned>(name.kind);
  }
  state->watch.is_on = read_watch_id(asked.watch, state->watch.id);
  if (state->uses_pages || (state->watch.is_on && may_use_pages(*state)))
    state->signals = join_dispatcher();
  if (state->signals != nullptr) store(state->signals->guard, &handle_signal);
  if (state->watch.is_on && may_use_pages(*state)) {
    if (!state->uses_pages) state->pages = initial_page_budget();
    if (state->watch.id.target < watch_target::front) open_watchpoints(state->watch);
  }
  return state;
}

/// Sets `anchor`, unless memory is exhausted, and returns whether it has made the state. It calls
/// nothing that allocates. The loader's lock keeps two threads or objects from making one each.
[[gnu::noinline, gnu::cold]] inline bool join_or_make_state(const heap_calls& underlying,
                                                            realloc_call* reallocate,
                                                            const void* interposer) {
  HOOKCHECK_DETAIL_NOTE(HOOKCHECK_DETAIL_STATE_NOTE(1), HOOKCHECK_DETAIL_ANCHOR("guard"));
  const errno_keeper keeper;
  bool is_new = false;
  with_objects_mapped([&] {
    process_state* state = load(anchor);
    if (state == nullptr) state = find_shared_state<process_state>();
    is_new = state == nullptr;
    store(anchor, is_new ? make_state(underlying, reallocate, interposer) : state);
  });
  return is_new && load(anchor) != nullptr;
}

/// Null except in the object that made the state.
inline void (*after_destructors)(int, void*) = nullptr;

/// An exit handler that is registered while the loader runs the destructors comes behind them all,
/// and so behind those in which language runtimes write out their files.
[[gnu::destructor]] inline void await_end_of_exit() {
  if (auto* last = after_destructors) ::on_exit(last, nullptr);
  after_destructors = nullptr;  // each source file of the object calls this
}

/// For the object that made the state.
[[gnu::noinline, gnu::cold]] inline void register_process_hooks() {
  const errno_keeper keeper;
  keep_loaded(address_of(&anchor));
  if (load(anchor)->level == depth::off) return;
  ::pthread_atfork([] { stop_unwinding_for_fork(*load(anchor)); },
                   [] { resume_unwinding(*load(anchor)); },
                   [] {
                     recover_from_fork(*load(anchor));
                     store(load(anchor)->forking, 0);
                   });
  static_cast<void>(std::atexit([] { sweep_at_end(*load(anchor), checkpoint::exit, 0); }));
  static_cast<void>(
      ::at_quick_exit([] { sweep_at_end(*load(anchor), checkpoint::quick_exit, 0); }));
  after_destructors = [](int /*status*/, void* /*argument*/) { fail_after_exit(*load(anchor)); };
  note_streams(load(anchor)->output.streams);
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
  if (join_or_make_state(live, reallocate, nullptr)) register_process_hooks();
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
