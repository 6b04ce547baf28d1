// bypassed-cuda-hook and bypassed-gpu-hook: device memory can come and go without the hook that
// tracks it.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline bool reaches_tracker(const route& way, const layer& tracker) {
  const layer& last = layer_of(last_hop(way).owner);
  return &last == &tracker || last.device_hook_of == &tracker;
}

/// A patch there catches every caller: a runtime that calls the driver through no slot, and a
/// wrapper, which has no other way to get the work done.
inline bool is_patched_in_driver(const snapshot& process, entry_id call, const layer& tracker) {
  const range<route> inner = process.inner_routes;
  for (const range<route> ways : {routes_of(process, call), inner}) {
    for (const route& way : ways) {
      if (way.entry == call && reaches_tracker(way, tracker) &&
          last_hop(way).how == mechanism::patch)
        return true;
    }
  }
  return false;
}

/// Whether a runtime passes `entry` on to its driver through a slot that leads to the tracker.
inline bool is_hooked_in_runtime(const snapshot& process, entry_id entry, const layer& device,
                                 const layer& tracker) {
  for (const route& way : routes_of(process, device.driver_call(entry))) {
    for (const object* caller : way.callers) {
      if (is(caller, device) && caller->defined.contains(entry) && way.entry != entry)
        return reaches_tracker(way, tracker);
    }
  }
  return false;
}

/// Other layers call a device for their own memory. A runtime imports all calls of its driver, and
/// is only certain to make the plainest.
inline bool counts_as_caller(const object& caller, entry_id entry, const layer& device) {
  if (is(&caller, device)) return has(entry, plainest) && !caller.defined.contains(entry);
  return caller.is_program || (caller.kind == nullptr && !caller.defined.contains(entry));
}

/// The calls to one device that avoid a hook.
struct unseen_calls {
  list<const route*> ways;
  list<const object*> callers;

  void add(const route& way, const layer& device, arena& memory) {
    for (const object* caller : way.callers) {
      if (!counts_as_caller(*caller, way.entry, device)) continue;
      callers.insert(memory, caller);
      ways.insert(memory, &way);
    }
  }
};

inline list<const object*> static_runtimes_of(const snapshot& process, const layer& device,
                                              arena& memory) {
  list<const object*> holders;
  for (const object& each : process.objects) {
    if (each.embeds == &device) holders.push(memory, &each);
  }
  return holders;
}

inline void prove_unseen(const unseen_calls& unseen, const list<const object*>& static_runtimes,
                         const layer& device, draft& out) {
  list<text> names;
  for (const route* way : unseen.ways) {
    out.route(*way);
    names.insert(out.memory(), label_of(way->entry));
  }
  if (!names.empty()) {
    out.proof(
        "the calls of {} to {} go straight to {}",
        {names_of(out.memory(), unseen.callers), enumerate(out.memory(), names), device.name});
  }
  if (!static_runtimes.empty()) {
    out.proof("{} has the {} runtime linked in, whose calls to the driver cannot be redirected",
              {names_of(out.memory(), static_runtimes), device.name});
  }
}

/// A static runtime shows that the program uses the device, and not that it allocates.
inline severity severity_of(const unseen_calls& unseen,
                            const list<const object*>& static_runtimes) {
  return !unseen.ways.empty()      ? severity::error
         : static_runtimes.empty() ? severity::note
                                   : severity::warning;
}

/// How the calls to one device stand with one listener.
struct device_calls {
  unseen_calls unseen;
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
    const bool seen_later = patched || is_hooked_in_runtime(process, &entry, device, kind);
    for (const route& way : routes_of(process, &entry)) {
      const bool reaches = reaches_tracker(way, kind);
      calls.hooked = calls.hooked || reaches;
      if (!reaches && !seen_later) calls.unseen.add(way, device, memory);
    }
  }
  return calls;
}

inline void cure_bypass(const snapshot& process, const object& owner, const layer& device,
                        const device_calls& calls, bool has_static_runtime, draft& out) {
  bool hookable = !calls.plainest_are_patched;
  for (const route* way : calls.unseen.ways)
    hookable = hookable && process.hookable_device_calls.contains(device.driver_call(way->entry));
  for (const layer* hook : known_layers) {
    if (hookable && hook->device_hook_of == owner.kind && hook->hooked_device == &device)
      cure_by_layer(process, *hook, owner.version, purpose::track_devices, nullptr, out);
  }
  cure_by_layer(process, &owner, purpose::forget_devices, out, &owner);
  if (calls.hooked && has_static_runtime && calls.unseen.ways.empty())
    cure_by_layer(process, device, {}, purpose::track_devices, nullptr, out);
}

/// The module by which `tracker` hooks `device`, or else the tracker itself. Null if it has nothing
/// to do with that device.
inline const object* hook_on(const snapshot& process, const listener& tracker,
                             const layer& device) {
  bool hooks_another = false;
  for (const object& each : process.objects) {
    if (layer_of(&each).device_hook_of != tracker.owner->kind) continue;
    if (each.kind->hooked_device == &device) return &each;
    hooks_another = true;
  }
  // Every cache asks for device frees, also in a build that cannot register device memory.
  return tracker.tracks_devices && !hooks_another ? tracker.owner : nullptr;
}

/// The tracker remembers which addresses are on a device, and takes any that it has not heard of
/// for host memory. A registration cache keeps what it does not hear to be freed.
inline void find_bypass(const snapshot& process, const listener& tracker, const layer& device,
                        findings& out) {
  const text name = tracker.owner->kind->name;
  const object* hook = hook_on(process, tracker, device);
  list<const object*> static_runtimes = static_runtimes_of(process, device, out.memory);
  if (hook == nullptr || (static_runtimes.empty() && first_object(process, device) == nullptr))
    return;

  const device_calls calls = sort_device_calls(process, tracker, device, out.memory);
  if (calls.plainest_are_patched && calls.unseen.ways.empty()) {
    return out.clear("{} has patched the {} driver, so it sees every call that ends in {}",
                     {name, device.name, enumerate(out.memory, calls.patched)});
  }
  if (calls.plainest_are_patched) static_runtimes.clear();
  draft bypass{out, severity_of(calls.unseen, static_runtimes)};
  bypass.layer(hook);
  bool allocates_unseen = tracker.tracks_devices && calls.unseen.ways.empty();
  for (const route* way : calls.unseen.ways)
    allocates_unseen = allocates_unseen || has(way->entry, allocates_on_device);
  bypass.proof(
      calls.plainest_are_patched ? "{} {}, and has patched only some of the driver's calls"
      : calls.hooked
          ? "{} {} only by redirecting each library's calls, and misses those made through dlsym"
          : "{} {}, and has no hook on the calls to the device",
      {name, tracker.tracks_devices ? "tracks device memory"
                                    : "tracks device frees for its registration cache"});
  prove_unseen(calls.unseen, static_runtimes, device, bypass);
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

/// A library that defines a device's frees hears only the calls that the loader binds to it.
inline void find_bypassed_definition(const snapshot& process, const object& holder,
                                     const layer& device, findings& out) {
  const layer& kind = *holder.embeds;
  unseen_calls unseen;
  list<text> heard;
  bool is_rewritten = false;
  for (const entry_point& entry : device.entry_points) {
    if (!has(&entry, frees_on_device) || !holder.defined.contains(&entry)) continue;
    heard.push(out.memory, label_of(&entry));
    for (const route& way : routes_of(process, &entry)) {
      if (passes_through(way, &holder)) continue;
      unseen.add(way, device, out.memory);
      is_rewritten = is_rewritten || first_hop(way).how == mechanism::got;
    }
  }
  if (heard.empty()) return;
  const list<const object*> static_runtimes = static_runtimes_of(process, device, out.memory);
  const severity level = severity_of(unseen, static_runtimes);
  if (level == severity::note)
    return out.clear("{} gets every imported call to {}",
                     {kind.name, enumerate(out.memory, heard)});
  draft bypass{out, level};
  bypass.layer_named(kind.id);
  bypass.proof("{} defines {}, to clear its cache of GPU memory that ranks share",
               {holder.name, enumerate(out.memory, heard)});
  prove_unseen(unseen, static_runtimes, device, bypass);
  const object* first = &holder;
  if (!is_rewritten && static_runtimes.empty() && !holder.is_program) {
    cure ahead = preloading(process, holder.path, {&first, 1}, "", out.memory);
    ahead.price = format(out.memory, "or link it before {}'s libraries", {device.name});
    bypass.offer(ahead);
  }
  cure_by_layer(process, kind, {}, purpose::forget_devices, &holder, bypass);
  bypass.submit("a message within a host can carry the bytes of a GPU buffer that you have freed",
                "{} memory can be freed without {} being told", {device.name, kind.name});
}

/// The bypasses of a listener's hook on the devices whose finding is the running one.
inline void find_bypassed_trackers(const snapshot& process, findings& out) {
  for (const listener& tracker : process.listeners) {
    for (const layer* device : known_layers) {
      if ((tracker.tracks_devices || tracker.caches_devices) && device->driver_call != nullptr &&
          same(device->bypass_finding, out.id))
        find_bypass(process, tracker, *device, out);
    }
  }
}

inline void find_bypassed_gpu_hooks(const snapshot& process, findings& out) {
  find_bypassed_trackers(process, out);
  for (const object& holder : process.objects) {
    const layer* kind = holder.embeds;
    if (kind == nullptr || kind->needs_device_frees == nullptr ||
        !kind->needs_device_frees(process))
      continue;
    for (const layer* device : known_layers)
      find_bypassed_definition(process, holder, *device, out);
  }
}

HOOKCHECK_DETAIL_PLAIN_END
