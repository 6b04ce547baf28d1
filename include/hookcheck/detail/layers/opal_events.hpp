// Who listens to OPAL, and whether OPAL hears.
#pragma once

#include "../sys/loader.hpp"
#include "opal_subscribers.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// From `opal_init` to `opal_finalize`. Outside that time its list of subscribers does not exist.
inline bool opal_is_running(const object& opal) {
  return exported_int(opal, "opal_initialized") > 0;
}

inline void on_opal_release(void* begin, std::size_t size, void* watches, bool /*from_allocator*/) {
  for (watch& each : static_cast<opal_watches*>(watches)->all) each.notice(address_of(begin), size);
}

/// The interface is opal/memoryhooks/memory.h, the same from Open MPI 2.0 to 5.0.
inline bool try_opal(snapshot& process, arena& memory, listener& opal, unmap_trial* trial) {
  static opal_watches watches;
  using callback = void(void*, std::size_t, void*, bool);
  auto* subscribe = pointer_at<int(callback*, void*)>(
      find_address(opal.owner->image, "opal_mem_hooks_register_release"));
  const object* self = object_at(process, address_of(&watches));
  if (subscribe == nullptr || self == nullptr ||
      (self->opened_with != nullptr && !keep_loaded(address_of(&watches))))
    return false;
  store(watches.mark, opal_watches::our_mark);
  constexpr int already_subscribed = -14;  // OPAL_EXISTS
  const int status = subscribe(on_opal_release, &watches);
  if (status != 0 && status != already_subscribed) return false;
  // A second reading is for a list that changed during the first.
  bool found = false;
  for (int attempt = 0; attempt < 2 && !found; ++attempt)
    found = read_opal_clients(process, memory, opal, watches);
  if (!found) {
    leave_unchecked(process, memory,
                    format(memory, "who else depends on the events of {}", {title_of(opal.owner)}),
                    "its list of subscribers is not laid out as in Open MPI 2.0 to 5.0");
  }
  for (std::size_t index = 0; index < opal_watches::count; ++index) {
    if (__atomic_exchange_n(&watches.taken[index], true, __ATOMIC_ACQUIRE)) continue;
    trial(process, memory, opal, watches.all[index]);
    store(watches.taken[index], false);
    return true;
  }
  return false;
}

/// The flag moved from the memory pools to the registration caches in 2.1. It stays set when a
/// transport that did not start has closed its cache again.
inline bool opal_has_cache(const object& opal) {
  const address caches = find_address(opal.image, "mca_rcache_base_modules");
  const bool none = caches != 0 && load_word(caches + opal_list_first * sizeof(address)) ==
                                       caches + opal_list_sentinel * sizeof(address);
  return (exported_int(opal, "mca_rcache_base_used_mem_hooks") != 0 && !none) ||
         exported_int(opal, "mca_mpool_base_used_mem_hooks") != 0;
}

inline void listen_to_opal(snapshot& process, arena& memory, const object& opal,
                           unmap_trial* trial) {
  listener made{};
  made.owner = &opal;
  made.is_at_work = opal_is_running(opal);
  if (made.is_at_work && constant_from<int>(opal, "opal_mem_hooks_support_level") != 0) {
    made.depended_on = opal_has_cache(opal);
    if (!try_opal(process, memory, made, trial)) {
      return leave_unchecked(process, memory,
                             format(memory, "whether {} hears of unmaps", {title_of(&opal)}),
                             "it took no subscription to its events");
    }
  }
  process.listeners.push(memory, made);
}

HOOKCHECK_DETAIL_COLD_END
