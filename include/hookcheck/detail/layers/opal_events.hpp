// Who listens to OPAL, and whether OPAL hears.
#pragma once

#include "../sys/loader.hpp"
#include "opal_components.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// From `opal_init` to `opal_finalize`. Outside that time its list of subscribers does not exist.
inline bool opal_is_running(const object& opal) {
  return exported_int(opal, "opal_initialized") > 0;
}

inline void on_opal_release(void* begin, std::size_t size, void* watches, bool /*from_allocator*/) {
  for (watch& each : static_cast<opal_watches*>(watches)->all) each.notice(address_of(begin), size);
}

using opal_callback = void(void*, std::size_t, void*, bool);

/// The interface is opal/memoryhooks/memory.h, the same from Open MPI 2.0 to 5.0. OPAL takes each
/// callback once, and forgets them all when it ends.
inline bool register_with_opal(const object& opal, opal_callback* callback, void* argument) {
  auto* subscribe = pointer_at<int(opal_callback*, void*)>(
      find_address(opal.image, "opal_mem_hooks_register_release"));
  if (subscribe == nullptr) return false;
  constexpr int already_subscribed = -14;  // OPAL_EXISTS
  const int status = subscribe(callback, argument);
  return status == 0 || status == already_subscribed;
}

inline void relay_opal_release(void* begin, std::size_t size, void* to, bool /*from_allocator*/) {
  static_cast<const relay*>(to)->pass_on(address_of(begin), size);
}

inline bool subscribe_to_opal(const object& opal, relay& to) {
  static_assert(offsetof(relay, mark) == 0);
  store(to.mark, opal_watches::our_mark);
  return opal_is_running(opal) && register_with_opal(opal, relay_opal_release, &to);
}

/// Once OPAL has ended, that function returns at once.
inline void notify_opal(const notifier& opal, address begin, std::size_t size) {
  pointer_at<void(address, std::size_t, bool)>(opal.function)(begin, size, true);
}

inline bool try_opal(snapshot& process, arena& memory, listener& opal, unmap_trial* trial) {
  static opal_watches watches;
  const object* self = object_at(process, address_of(&watches));
  if (self == nullptr || (self->opened_with != nullptr && !keep_loaded(address_of(&watches))))
    return false;
  store(watches.mark, opal_watches::our_mark);
  if (!register_with_opal(*opal.owner, on_opal_release, &watches)) return false;
  // A second reading is for a list that changed during the first.
  bool found = false;
  for (int attempt = 0; attempt < 2 && !found; ++attempt)
    found = read_opal_clients(process, memory, opal, watches);
  if (!found) {
    leave_unchecked(
        process, memory,
        format(memory, "which other libraries rely on {} to tell them of released memory",
               {title_of(opal.owner)}),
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
    if (const address tell = find_address(opal.image, "opal_mem_hooks_release_hook"))
      made.notify = {notify_opal, tell, 0};
    if (!try_opal(process, memory, made, trial)) {
      return leave_unchecked(
          process, memory,
          format(memory, "whether {} is told when memory is released", {title_of(&opal)}),
          "it has refused to pass its notices on to hookcheck");
    }
    if (!made.depended_on && opal_has_cache(opal)) {
      made.depended_on = true;
      made.use = use_of_btls(process, opal, "", memory);
    }
  }
  process.listeners.push(memory, made);
}

HOOKCHECK_DETAIL_PLAIN_END
