// Finding the state that another object has made, or making it.
#pragma once

#include <pthread.h>

#include <cstdlib>

#include "../layers/system_libraries.hpp"
#include "endings.hpp"
#include "interpose/process_calls.hpp"
#include "pools/events.hpp"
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

/// A block takes two mappings, and half of all that the kernel allows are left to the program. From
/// 2.34 on glibc has no hooks, so only its settings can give a block special pages.
inline void set_up_zones(process_state& state, arena& memory) {
  state.signals = join_dispatcher();
  if (state.signals == nullptr) return;
  store(state.signals->guard, &handle_signal);
  state.zones.most_blocks = mapping_limit() / 4;
  const auto setting = [items = initial_environment(memory)](const char* name) {
    const char* value = value_in(items, name);
    return text{value == nullptr ? "" : value};
  };
  const text tunables = setting("GLIBC_TUNABLES");
  state.zones.allocator_keeps_pages = state.over_glibc && (same(setting("MALLOC_MMAP_MAX_"), "0") ||
                                                           contains(tunables, "malloc.mmap_max=0"));
  text threshold = setting("MALLOC_MMAP_THRESHOLD_");
  for (text rest = tunables; !rest.empty();) {
    text tunable = take_until(rest, ":");
    if (same(take_until(tunable, "="), "glibc.malloc.mmap_threshold")) threshold = tunable;
  }
  state.zones.is_threshold_fixed = state.over_glibc && !threshold.empty();
  state.zones.mmap_threshold = state.zones.is_threshold_fixed ? take_number(threshold) : 128 << 10;
  if (state.over_glibc && defines(libc_image(), "dlopen") && !contains(tunables, "hugetlb"))
    std::memset(state.zones.kinds, static_cast<int>(page_kind::ordinary), sizeof state.zones.kinds);
  if (state.watch.is_on && state.watch.id.target < watch_target::front)
    open_watchpoints(state.watch);
}

[[gnu::noinline, gnu::cold]] inline process_state* make_state(const heap_calls& underlying,
                                                              const void* interposer) {
  auto* state = make_shared_state<process_state>();
  if (state == nullptr) return nullptr;
  state->underlying = underlying;
  state->interposer = interposer;
  state->first_process = state->process = process_id();
  arena memory;
  const options asked = read_variables_of(option_owner::guard, memory);
  state->level = asked.level;
  state->under_memcheck = runs_under_memcheck();
  state->keeps_blocks_apart = tells_asan || has_leak_sanitizer();
  state->spans.start(state->keeps_blocks_apart ? page_map::fine_shift : page_map::usual_shift);
  state->over_glibc = !state->under_memcheck && is_over_glibc(interposer);
  if (state->level == depth::off) return state;
  state->reserve = map_pages(reserve_size, MAP_NORESERVE);
  read_address_limit(*state);
  state->has_thread_key = ::pthread_key_create(&state->thread_key, end_thread) == 0;
  state->exit_code = libc_function("exit");
  keep_output(state->output, memory, asked);
  state->keeps_going = asked.keeps_going;
  state->lists_usage = asked.lists_usage;
  state->next_usage_mark = first_usage_mark;
  state->fills = asked.fills;
  state->is_program_packaged = is_of_system_package(read_link(memory, "/proc/self/exe"));
  for (const violation_type& name : violation_types) {
    if (lists(asked.ignored, id_of(name.kind)))
      state->ignored |= 1U << static_cast<unsigned>(name.kind);
  }
  state->watch.is_on = read_watch_id(asked.watch, state->watch.id);
  // Both tools see a bad access by themselves, and a leak checker would not look between zones.
  if (!state->under_memcheck && !state->keeps_blocks_apart) set_up_zones(*state, memory);
  if (!state->under_memcheck) store(pool_anchor, &hear_pool);
  hear_of_termination(*state);
  return state;
}

/// Sets `anchor`, unless memory is exhausted, and returns whether it has made the state. It calls
/// nothing that allocates. The loader's lock keeps two threads or objects from making one each.
[[gnu::noinline, gnu::cold]] inline bool join_or_make_state(const heap_calls& underlying,
                                                            const void* interposer) {
  HOOKCHECK_DETAIL_NOTE(HOOKCHECK_DETAIL_STATE_NOTE(1), HOOKCHECK_DETAIL_ANCHOR("guard"));
  HOOKCHECK_DETAIL_NOTE(6, HOOKCHECK_DETAIL_ANCHOR("pools"));
  const errno_keeper keeper;
  bool is_new = false;
  with_objects_mapped([&] {
    process_state* state = load(anchor);
    if (state == nullptr) state = find_shared_state<process_state>();
    is_new = state == nullptr;
    store(anchor, is_new ? make_state(underlying, interposer) : state);
    if (is_new && load(anchor) != nullptr && load(anchor)->level != depth::off)
      hear_process_calls(*load(anchor));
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

[[gnu::weak, gnu::visibility("default")]] int at_thread_exit(void (*)(void*), void*, void*) __asm__(
    "__cxa_thread_atexit_impl");

/// For the object that made the state.
[[gnu::noinline, gnu::cold]] inline void register_process_hooks() {
  const errno_keeper keeper;
  keep_loaded(address_of(&anchor));
  if (load(anchor)->level == depth::off) return;
  ::pthread_atfork([] { begin_fork(*load(anchor), record_of(*load(anchor), own_slot())); },
                   [] { end_fork_in_parent(*load(anchor), own_slot().record); },
                   [] { recover_from_fork(*load(anchor), true); });
  // The destructors of the calling thread's variables are the first thing that `exit` runs.
  if (&at_thread_exit != nullptr && is_main_thread())
    at_thread_exit([](void* /*none*/) { store(load(anchor)->is_exiting, true); }, nullptr, &anchor);
  static_cast<void>(std::atexit([] { sweep_at_end(*load(anchor), checkpoint::exit, 0); }));
  static_cast<void>(
      ::at_quick_exit([] { sweep_at_end(*load(anchor), checkpoint::quick_exit, 0); }));
  after_destructors = [](int status, void* /*argument*/) {
    fail_after_exit(*load(anchor), status);
  };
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
      [](std::size_t size) noexcept { return std::malloc(size); },
      [](std::size_t count, std::size_t size) noexcept { return std::calloc(count, size); },
      [](void* memory, std::size_t size) noexcept { return std::realloc(memory, size); },
      [](void* memory) noexcept { std::free(memory); }};
  if (join_or_make_state(live, nullptr)) register_process_hooks();
  return load(anchor);
}

/// Null only if memory is exhausted.
inline process_state* shared_state() {
  process_state* state = load(anchor);
  return state != nullptr ? state : start();
}

HOOKCHECK_DETAIL_GUARD_END
