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

inline bool has_own_operators(const elf_image& image) {
  return (defines(image, plainest_of(family::scalar_new, allocates)->symbol) ||
          defines(image, plainest_of(family::scalar_new, frees)->symbol)) &&
         !is_cxx_runtime(image) && note_target(image, note_type::guard) == 0;
}

inline bool calls_operators(const elf_image& image) {
  return any_slot(image, [](const char* name, address /*cell*/) {
    const unsigned index = entry_index_of(name);
    return index != entry_count && is_operator(known_entries.all[index]);
  });
}

/// Whether one of the objects from `first_new` on is a copy or a caller of a runtime that is there
/// twice.
inline bool meets_duplicated_runtime(range<elf_image> images, std::size_t first_new,
                                     arena& memory) {
  list<const shared_runtime*> seen;
  list<const shared_runtime*> twice;
  for (std::size_t place = 0; place < images.size(); ++place) {
    const shared_runtime* kind = runtime_copied_in(images[place]);
    if (kind == nullptr) continue;
    if (seen.contains(kind) && place >= first_new) return true;
    (seen.contains(kind) ? twice : seen).insert(memory, kind);
  }
  for (const shared_runtime* kind : twice) {
    for (std::size_t place = first_new; place < images.size(); ++place) {
      if (any_slot(images[place], [&](const char* name, address /*cell*/) {
            return matches(kind->starts, name) || matches(kind->asks, name);
          }))
        return true;
    }
  }
  return false;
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
  const list<elf_image> images = read_images(list_loaded(memory), memory);
  if (meets_duplicated_runtime(images, before.objects, memory)) return true;
  elf_image allocator;
  bool has_late_operators = false;
  for (std::size_t place = 0; place < images.size(); ++place) {
    const elf_image& image = images[place];
    const bool brings_operators = place >= objects_at_start && has_own_operators(image);
    has_late_operators = has_late_operators || brings_operators;
    if (place >= before.objects && has_late_operators &&
        (brings_operators || calls_operators(image)))
      return true;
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
inline constexpr text findings_of_loading = "split-heap stolen-signal mixed-mpi duplicate-runtime";

inline list<finding> only_findings(text ids, range<finding> all, arena& memory) {
  list<finding> kept;
  for (const finding& each : all) {
    if (lists(ids, each.id)) kept.push(memory, each);
  }
  return kept;
}

/// It lasts for 0.2 s, and 2% of the time since it was first asked. Valid while all zeros.
struct time_budget {
  long first_call;
  long spent;  ///< in microseconds

  bool is_used_up() {
    if (first_call == 0) first_call = milliseconds_now();
    return spent > 200000 + 20 * (milliseconds_now() - first_call);
  }
};

/// Calls the lambda `work` on a stack of its own, unless its earlier calls have used up their CPU
/// time. Signals wait, since a collector's handler would scan that stack.
template <class Work>
void call_within_budget(Work work) {
  static time_budget budget;
  static spare_stack stack;
  if (budget.is_used_up() || !stack.map()) return;
  sigset_t all;
  sigfillset(&all);
  const sigset_t before = change_mask(SIG_SETMASK, all);
  budget.spent -= thread_microseconds();
  stack.call(work);
  budget.spent += thread_microseconds();
  change_mask(SIG_SETMASK, before);
}

HOOKCHECK_DETAIL_COLD_END
