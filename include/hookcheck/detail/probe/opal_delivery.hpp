// Who listens to OPAL, and whether OPAL hears.
#pragma once

#include <dlfcn.h>

#include "../layers/known.hpp"
#include "../model/queries.hpp"
#include "test_unmap.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// OPAL walks its subscribers unlocked, so leaving the list can crash another thread. We join once
/// and stay, and each inspection borrows one of these for its trial.
struct opal_watches {
  static constexpr std::size_t count = 16;
  watch eyes[count];
  bool taken[count];
};

inline void on_opal_release(void* begin, std::size_t size, void* watches, bool /*from_allocator*/) {
  for (watch& eye : static_cast<opal_watches*>(watches)->eyes) eye.notice(address_of(begin), size);
}

/// A subscription outlives this call, so the object that holds its callback must stay loaded.
inline bool pin_own_object(const snapshot& process) {
  const object* self = object_at(process, address_of(&on_opal_release));
  if (self == nullptr || self->opened_with == nullptr) return self != nullptr;
  for (const object& each : process.objects) {
    if (&each != process.libc && !starts_with(each.name, "libdl.")) continue;
    const address open = find_address(each.image, "dlopen");
    if (open == 0) continue;
    const int flags = RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE;
    return pointer_at<void*(const char*, int)>(open)(self->path.data(), flags) != nullptr;
  }
  return false;
}

/// The interface is opal/memoryhooks/memory.h, the same from Open MPI 2.0 to 5.0.
inline bool try_opal(const snapshot& process, arena& memory, listener& ear) {
  static opal_watches watches;
  using callback = void(void*, std::size_t, void*, bool);
  auto* subscribe = pointer_at<int(callback*, void*)>(
      find_address(ear.owner->image, "opal_mem_hooks_register_release"));
  if (subscribe == nullptr || !pin_own_object(process)) return false;
  constexpr int already_subscribed = -14;  // OPAL_EXISTS
  const int status = subscribe(on_opal_release, &watches);
  if (status != 0 && status != already_subscribed) return false;
  for (std::size_t index = 0; index < opal_watches::count; ++index) {
    if (__atomic_exchange_n(&watches.taken[index], true, __ATOMIC_ACQUIRE)) continue;
    try_unmaps(process, memory, ear, watches.eyes[index]);
    __atomic_store_n(&watches.taken[index], false, __ATOMIC_RELEASE);
    return true;
  }
  return false;
}

inline void probe_opal(snapshot& process, arena& memory, const object& opal) {
  listener ear{};
  ear.owner = &opal;
  ear.finished = !opal_is_running(opal);
  if (!ear.finished && constant_from<int>(opal, "opal_mem_hooks_support_level") != 0) {
    // The flag moved from the memory pools to the registration caches in 2.1.
    ear.depended_on = exported_int(opal, "mca_rcache_base_used_mem_hooks") != 0 ||
                      exported_int(opal, "mca_mpool_base_used_mem_hooks") != 0;
    if (!try_opal(process, memory, ear)) {
      leave_unchecked(process, memory,
                      format(memory, "whether {} hears of unmaps", {title_of(&opal)}),
                      "hookcheck could not subscribe to its events");
      return;
    }
  }
  process.listeners.push(memory, ear);
}

HOOKCHECK_DETAIL_COLD_END
