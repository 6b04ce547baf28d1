// When `run` may stand between a program and `dlopen`, and when what that has loaded is worth an
// inspection.
#pragma once

#include <hookcheck/detail/self_check/inspection.hpp>
#include <hookcheck/detail/sys/stacks.hpp>

#include "arch/dispatch.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// glibc asks who called `dlopen` to expand `$ORIGIN`, and to search for a bare name: by the
/// caller's RUNPATH, or by the RPATH of each object that led to the caller. The program's RPATH
/// counts for any caller without a RUNPATH.
inline bool opens_alike_for_us(const char* file, address caller) {
  static const char own_object = 0;
  if (file == nullptr || contains(file, "$")) return false;
  const bool is_bare = !contains(file, "/");
  const object_list_lock lock;
  bool is_program = true;
  bool is_in_our_namespace = false;
  return !lock.timed_out() &&
         !any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
           const bool is_caller = segment_at(image, caller) != nullptr;
           is_in_our_namespace = is_in_our_namespace || is_caller;
           const bool has_own_search =
               (is_caller || segment_at(image, address_of(&own_object)) != nullptr) &&
               (tag_value(image, DT_RUNPATH) != 0 ||
                (tag_value(image, DT_FLAGS_1) & DF_1_NODEFLIB) != 0);
           const bool passes_search_on = !is_program && tag_value(image, DT_RPATH) != 0;
           is_program = false;
           return is_bare && (has_own_search || passes_search_on);
         }) &&
         is_in_our_namespace;
}

/// What one `dlopen` may change.
struct loaded_state {
  std::size_t objects;
  fault_handlers faults;
};

inline loaded_state read_loaded_state() {
  loaded_state now{};
  address front[fault_signal_count];
  for (std::size_t index = 0; index < fault_signal_count; ++index)
    now.faults.of[index].code = front[index] = signal_handler(fault_signals[index]);
  if (const object_list_lock lock; !lock.timed_out()) {
    any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
      ++now.objects;
      for (std::size_t index = 0; index < fault_signal_count; ++index) {
        if (front[index] > 1 && segment_at(image, front[index]) != nullptr)
          now.faults.of[index].code = behind_crash_handler(image, index, front[index]);
      }
      return false;
    });
  }
  return now;
}

inline bool is_other_allocator(const elf_image& image) {
  return defines(image, "malloc") && !is_libc(image) && !defines(image, "_rtld_global") &&
         note_target(image, note_type::guard) == 0;
}

/// Whether `image` calls a heap function for which `allocator` has none.
inline bool imports_what_it_lacks(const elf_image& image, const elf_image& allocator) {
  return any_slot(image, [&](const char* name, address /*cell*/) {
    const unsigned index = entry_index_of(name);
    return index != entry_count && uses_heap(known_entries.all[index]) && !defines(allocator, name);
  });
}

/// Most libraries can start no conflict, and a Python program opens hundreds.
inline bool may_have_begun_conflict(const loaded_state& before, int flags,
                                    std::size_t objects_at_start) {
  const loaded_state now = read_loaded_state();
  if (now.objects <= before.objects) return false;
  for (std::size_t index = 0; index < fault_signal_count; ++index) {
    if (now.faults.of[index].code != before.faults.of[index].code) return true;
  }
  const loader_pause loader;  // unlike the lock of the list, a forked child finds it open
  if (!loader.holds()) return false;
  arena memory;
  const list<dl_phdr_info> loaded = list_loaded(memory);
  elf_image allocator;
  const mpi_family* mpi = nullptr;
  for (std::size_t place = 0; place < loaded.size(); ++place) {
    const elf_image image = read_image(loaded[place]);
    const mpi_family* family = mpi_family_of(image);
    if (family != nullptr && mpi != nullptr && family != mpi) return true;
    if (family != nullptr) mpi = family;
    if (is_other_allocator(image) && place >= objects_at_start) return true;
    if (is_other_allocator(image) && allocator.tags == nullptr) allocator = image;
    if (place >= before.objects && allocator.tags != nullptr &&
        ((flags & RTLD_DEEPBIND) != 0 || imports_what_it_lacks(image, allocator)))
      return true;
  }
  return false;
}

/// Whether a library has come that patches the mapping calls as it is loaded. Within a constructor
/// that is left to the outermost `dlopen`, since other new libraries are not ready yet.
inline bool has_loaded_patcher(const loaded_state& before) {
  const loader_pause loader;
  if (!loader.holds() || loader.is_nested()) return false;
  std::size_t place = 0;
  return any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    if (place++ < before.objects) return false;
    for (const layer* kind : known_layers) {
      if (kind->patches_when_loaded && defines(image, kind->symbol)) return true;
    }
    return false;
  });
}

/// Those that loading a library can bring about, and that no later step of its start-up ends.
inline list<finding> findings_of_loading(arena& memory, range<finding> all) {
  list<finding> kept;
  for (const finding& each : all) {
    if (lists("split-heap stolen-signal mixed-mpi", each.id)) kept.push(memory, each);
  }
  return kept;
}

/// Calls `Work` on a stack of its own, unless its earlier calls have taken more than 0.2 s of CPU
/// time and 2% of the time since. Signals wait, since a collector's handler would scan that stack.
template <void (*Work)()>
void call_within_budget() {
  static long first_call = 0;
  static long spent = 0;  // in microseconds
  static spare_stack stack;
  if (first_call == 0) first_call = milliseconds_now();
  if (!stack.map() || spent > 200000 + 20 * (milliseconds_now() - first_call)) return;
  sigset_t all;
  sigfillset(&all);
  const sigset_t before = change_mask(SIG_SETMASK, all);
  spent -= thread_microseconds();
  stack.call(Work);
  spent += thread_microseconds();
  change_mask(SIG_SETMASK, before);
}

HOOKCHECK_DETAIL_COLD_END
