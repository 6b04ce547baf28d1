// bypassed-cuda-hook: device memory can come and go without the hook that tracks it.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool reaches_tracker(const route& way, const layer& tracker) {
  const layer& last = layer_of(last_hop(way).owner);
  return &last == &tracker || last.device_hook_of == &tracker;
}

/// A patch there catches every caller, also a runtime, which calls the driver through no slot.
inline bool is_patched_in_driver(const snapshot& process, entry_id call, const layer& tracker) {
  for (const route& way : routes_of(process, call)) {
    if (reaches_tracker(way, tracker) && last_hop(way).how == mechanism::patch) return true;
  }
  return false;
}

/// How the calls to one device stand with one listener.
struct device_calls {
  list<const route*> unseen;
  list<const object*> callers;  ///< of those
  list<text> patched;
  bool hooked;
  bool plainest_are_patched;
};

/// A tracker needs both allocations and frees, and a registration cache only the frees.
inline device_calls sort_device_calls(const snapshot& process, const listener& tracker,
                                      const layer& device, arena& memory) {
  const unsigned wanted = frees_on_device | (tracker.tracks_devices ? allocates_on_device : 0U);
  const layer& kind = *tracker.owner->kind;
  device_calls calls{};
  calls.plainest_are_patched = true;
  for (const entry_point& entry : device.entry_points) {
    if (!has(&entry, wanted)) continue;
    const bool patched = is_patched_in_driver(process, device.driver_call(&entry), kind);
    if (patched && device.driver_call(&entry) == &entry)
      calls.patched.push(memory, label_of(&entry));
    if (!patched && has(&entry, plainest)) calls.plainest_are_patched = false;
    for (const route& way : routes_of(process, &entry)) {
      const bool reaches = reaches_tracker(way, kind);
      calls.hooked = calls.hooked || reaches;
      for (const object* caller : way.callers) {
        if (reaches || patched || (caller->kind != nullptr && !caller->is_program)) continue;
        calls.callers.insert(memory, caller);
        calls.unseen.insert(memory, &way);
      }
    }
  }
  return calls;
}

inline void cure_bypass(const snapshot& process, const object& owner, const layer& device,
                        const device_calls& calls, bool has_static_runtime, draft& out) {
  bool hookable = !calls.plainest_are_patched;
  for (const route* way : calls.unseen)
    hookable = hookable && process.hookable_device_calls.contains(device.driver_call(way->entry));
  if (hookable) cure_by_layer(process, &owner, purpose::track_devices, out);
  cure_by_layer(process, &owner, purpose::forget_devices, out, &owner);
  if (calls.hooked && has_static_runtime && calls.unseen.empty())
    cure_by_layer(process, device, {}, purpose::track_devices, nullptr, out);
}

/// The tracker remembers which addresses are on a device, and takes any that it has not heard of
/// for host memory. A registration cache keeps what it does not hear to be freed.
inline void find_bypass(const snapshot& process, const listener& tracker, const layer& device,
                        findings& out) {
  const text name = tracker.owner->kind->name;
  const object* hook = tracker.owner;
  list<const object*> static_runtimes;
  for (const object& each : process.objects) {
    if (each.embeds == &device) static_runtimes.push(out.memory, &each);
    if (layer_of(&each).device_hook_of == tracker.owner->kind) hook = &each;
  }
  if (static_runtimes.empty() && first_object(process, device) == nullptr) return;
  // Every cache asks for device frees, also in a build that cannot register device memory.
  if (!tracker.tracks_devices && hook == tracker.owner) return;

  const device_calls calls = sort_device_calls(process, tracker, device, out.memory);
  if (calls.plainest_are_patched && calls.unseen.empty()) {
    return out.clear("{} has patched the {} driver, so it sees every call that ends in {}",
                     {name, device.name, enumerate(out.memory, calls.patched)});
  }
  if (calls.plainest_are_patched) static_runtimes.clear();
  // A static runtime shows that the program uses the device, and not that it allocates.
  draft bypass{out, !calls.unseen.empty()     ? severity::error
                    : static_runtimes.empty() ? severity::note
                                              : severity::warning};
  bypass.layer(hook);
  list<text> unseen;
  bool allocates_unseen = tracker.tracks_devices && calls.unseen.empty();
  for (const route* way : calls.unseen) {
    bypass.route(*way);
    unseen.insert(out.memory, label_of(way->entry));
    allocates_unseen = allocates_unseen || has(way->entry, allocates_on_device);
  }
  bypass.proof(
      calls.plainest_are_patched ? "{} {}, and has patched only some of the driver's calls"
      : calls.hooked             ? "{} {} by rewritten slots alone, which calls through dlsym avoid"
                                 : "{} {}, and has no hook on the calls to the device",
      {name, tracker.tracks_devices ? "tracks device memory"
                                    : "listens for device frees for its registration cache"});
  if (!unseen.empty()) {
    bypass.proof("the calls of {} to {} go straight to {}",
                 {names_of(out.memory, calls.callers), enumerate(out.memory, unseen), device.name});
  }
  if (!static_runtimes.empty()) {
    bypass.proof("{} has the {} runtime linked in, which calls the driver through no slot",
                 {names_of(out.memory, static_runtimes), device.name});
  }
  cure_bypass(process, *tracker.owner, device, calls, !static_runtimes.empty(), bypass);
  const text risk = format(
      out.memory,
      allocates_unseen
          ? "{} takes such device memory for host memory, and crashes when it copies from it"
          : "{} goes on using what it knew of that memory, and a transfer can carry wrong data",
      {name});
  bypass.submit(risk.data(), "{} memory can be {} without {} being told",
                {device.name, allocates_unseen ? "allocated" : "freed", name});
}

inline void find_bypassed_device_hooks(const snapshot& process, findings& out) {
  for (const listener& tracker : process.listeners) {
    for (const layer* device : known_layers) {
      if ((tracker.tracks_devices || tracker.caches_devices) && device->driver_call != nullptr)
        find_bypass(process, tracker, *device, out);
    }
  }
}

HOOKCHECK_DETAIL_COLD_END
