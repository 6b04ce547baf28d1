// Who had a hand in a fault: an allocator, a hook, an MPI component or the launcher.
#pragma once

#include "../layers/mpi_signs.hpp"
#include "fault_frame.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

struct suspect {
  const frame* at;    ///< null if there is no suspect
  const layer* kind;  ///< null for an allocator or a hook that we do not know
};

/// The first frame from `fault` on that is not the runtime's, or the end.
inline const frame* first_own_frame(const list<frame>& frames, const frame* fault) {
  while (fault != frames.end() && is_runtime(*fault)) ++fault;
  return fault;
}

/// The allocator that faulted, itself or in a helper such as `memcpy`.
inline suspect find_allocator(const list<frame>& frames, const frame* fault) {
  const frame* own = first_own_frame(frames, fault);
  for (const frame* one = fault; one != frames.end() && one <= own; ++one) {
    const layer* kind = layer_of(*one);
    if (kind != nullptr && kind->signs.is_hook) break;
    if (kind != nullptr || is_heap_function(*one)) return {one, kind};
  }
  // An allocator that is linked into a program has static functions with names of all kinds.
  for (const frame* one = own; one != frames.end() && one < own + 4 && share_library(*one, *own);
       ++one) {
    const layer* kind = layer_of(*one);
    if (is_runtime(*one)) continue;
    if (kind != nullptr && kind->signs.is_hook) break;
    if (kind == nullptr ? is_heap_function(*one) : !kind->signs.code.functions.empty())
      return {one, kind};
  }
  return {};
}

inline bool is_loaders(const frame& one) {
  return matches("ld-* libdl.so* libdl-2*", library_of(one)) ||
         matches("dlopen* __dlopen* _dl_* dl_open_*", plain_name(one.function));
}

/// The hook that was running at the fault, be it in the hook itself or in a callback.
inline suspect find_hook(const list<frame>& frames, const frame* fault) {
  const frame* own = first_own_frame(frames, fault);
  suspect found{};
  for (const frame* one = fault; one != frames.end(); ++one) {
    // A hook may also wrap `dlopen`, and has no part in what a library's constructor then does.
    if ((one > own && is_loaders(*one) && !is_loaders(*own)) || is_trampoline(*one)) break;
    const layer* kind = layer_of(*one);
    const bool is_hook = kind != nullptr && kind->signs.is_hook;
    if (found.at != nullptr && (!is_hook || !share_library(*one, *found.at))) return found;
    // A heap within the same library calls functions that its patcher has too.
    if (is_hook && found.at == nullptr) found = {one, kind};
    if (is_hook && kind->is_legacy_mpi_heap) found.kind = kind;
  }
  if (found.at != nullptr || own == frames.end()) return found;

  // glibc's allocator calls into another library only through a hook variable or a patch.
  const frame* caller = own;
  while (caller != frames.end() && share_library(*caller, *own)) ++caller;
  if (own->object.empty() || caller == frames.end() || !is_in_libc(*caller) ||
      !is_heap_function(*caller))
    return {};
  const layer* host = host_of(*own);
  return {own, host != nullptr && host->signs.is_hook ? host : nullptr};
}

/// The wrapper that an allocator has called and that has called it in turn, with that allocator.
inline suspect find_reentry(const list<frame>& frames, const frame* fault) {
  const suspect inner = find_allocator(frames, fault);
  if (inner.kind == nullptr) return {};
  for (const frame* one = inner.at + 1; one < frames.end() && !is_trampoline(*one); ++one) {
    if (layer_of(*one) == inner.kind && layer_of(one[-1]) != inner.kind && !is_runtime(one[-1]) &&
        (one->object.empty() ? is_heap_function(*one) : !share_library(*one, one[-1])))
      return {one - 1, inner.kind};
  }
  return {};
}

/// The guard's frame that called `abort`, also within its handler for guard pages; or null.
inline const frame* find_own_abort(const list<frame>& frames) {
  for (std::size_t at = 1; at < frames.size(); ++at) {
    if (same(plain_name(frames[at - 1].function), "abort") && layer_of(frames[at]) == &guard_layer)
      return &frames[at];
  }
  return nullptr;
}

/// Whether glibc has aborted from deep within itself, by frames without names. Its other checks
/// do so from an exported function, or at once.
inline bool is_abort_within_glibc(const list<frame>& frames, const fault_place& place) {
  if (place.index == place.handler_frames || place.index + 2 > frames.size() ||
      !same(plain_name(frames[place.index - 1].function), "abort"))
    return false;
  for (const frame& one : range<frame>{frames.begin() + place.index, 2}) {
    if (!one.function.empty() || !is_in_libc(one)) return false;
  }
  // Some builds have no name for `__assert_fail`, which comes straight from its caller.
  return place.index + 2 == frames.size() || is_in_libc(frames[place.index + 2]);
}

/// The component that faulted, itself or in a network library that it called.
inline component find_component(const list<frame>& frames, const frame* fault, arena& memory) {
  const frame* own = first_own_frame(frames, fault);
  for (const frame* one = fault; one != frames.end(); ++one) {
    for (const layer_extras& extras : known_extras) {
      const auto component_of = extras.component_of;
      const component found = component_of == nullptr
                                  ? component{}
                                  : component_of(*one, own == frames.end() ? *one : *own, memory);
      if (!found.title.empty()) return found;
    }
    if (!is_runtime(*one) && !is_in_network_library(*one) &&
        !any_layer_has(&crash_signs::transport, library_of(*one), one->function))
      break;
  }
  return {};
}

HOOKCHECK_DETAIL_COLD_END
