// bypassed-cuda-hook: device allocations can avoid the hook that tracks them.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool reaches_tracker(const route& way, const layer& tracker) {
  const layer& last = layer_of(last_hop(way).owner);
  return &last == &tracker || last.device_hook_of == &tracker;
}

/// The tracker remembers which addresses are on a device, and takes any that it has not heard of
/// for host memory.
inline void find_bypass(const snapshot& process, const object& owner, const layer& device,
                        findings& out) {
  const layer& tracker = *owner.kind;
  const object* hook = &owner;
  list<const object*> static_runtimes;
  for (const object& each : process.objects) {
    if (each.embeds == &device) static_runtimes.push(out.memory, &each);
    if (layer_of(&each).device_hook_of == &tracker) hook = &each;
  }
  if (static_runtimes.empty() && first_object(process, device) == nullptr) return;

  list<const object*> unseen;
  list<const route*> open_routes;
  bool hooked = false;
  for (const route& way : process.routes) {
    if (!has(way.entry, allocates_on_device)) continue;
    const bool reaches = reaches_tracker(way, tracker);
    if (reaches && last_hop(way).how == mechanism::patch &&
        same(label_of(way.entry), device.driver_allocation))
      return out.clear("{} has patched the {} driver, so it sees every allocation",
                       {tracker.name, device.name});
    hooked = hooked || reaches;
    for (const object* caller : way.callers) {
      if (reaches || caller->kind != nullptr) continue;
      unseen.insert(out.memory, caller);
      open_routes.insert(out.memory, &way);
    }
  }
  // A static runtime shows that the program uses the device, and not that it allocates.
  draft bypass{out, !unseen.empty()           ? severity::error
                    : static_runtimes.empty() ? severity::note
                                              : severity::warning};
  bypass.layer(hook);
  for (const route* way : open_routes) bypass.route(*way);
  bypass.proof(
      hooked ? "{} tracks device memory by rewritten slots alone, which calls through dlsym avoid"
             : "{} tracks device memory, and has no hook on its allocation",
      {tracker.name});
  if (!unseen.empty())
    bypass.proof("the calls of {} go straight to {}", {names_of(out.memory, unseen), device.name});
  if (!static_runtimes.empty()) {
    bypass.proof("{} has the {} runtime linked in, which calls the driver through no slot",
                 {names_of(out.memory, static_runtimes), device.name});
  }
  cure_by_layer(process, &owner, purpose::track_devices, bypass);
  if (hooked && !static_runtimes.empty())
    cure_by_layer(process, device, {}, purpose::track_devices, nullptr, bypass);
  bypass.submit(
      format(out.memory,
             "{} takes such device memory for host memory, and crashes when it copies from it",
             {tracker.name})
          .data(),
      "{} memory can be allocated without {} being told", {device.name, tracker.name});
}

inline void find_bypassed_device_hooks(const snapshot& process, findings& out) {
  for (const listener& tracker : process.listeners) {
    for (const layer* device : known_layers) {
      if (tracker.tracks_devices && device->driver_allocation != nullptr)
        find_bypass(process, *tracker.owner, *device, out);
    }
  }
}

HOOKCHECK_DETAIL_COLD_END
