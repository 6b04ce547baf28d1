// Passing on to each deaf cache the events that it misses, from the layer that hears them.
#pragma once

#include "../model/ways.hpp"
#include "../sys/shared_state.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

[[gnu::used]] inline relay_table own_relays __asm__("hookcheck_relay_table_3");
inline spin_lock relay_lock;

/// A relay never ends, so neither may the code on either side of it.
inline bool keep_for_good(const object& owner) {
  const bool is_there = any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& now) {
    return now.segments == owner.image.segments;
  });
  return is_there && (owner.opened_with == nullptr || keep_loaded(owner.begin));
}

/// It changes nothing if that is done already. The caller has the lock.
[[gnu::noinline]] inline bool add_relay(const object& source, const notifier& sink) {
  HOOKCHECK_DETAIL_NOTE(3, "hookcheck_relay_table_3");
  for (relay& each : own_relays.all) {
    if (each.source != 0 && each.source != source.begin) continue;
    if (!source.kind->subscribe(source, each)) return false;
    each.source = source.begin;
    for (std::size_t index = 0; index < each.sink_count; ++index) {
      if (each.sinks[index].function == sink.function) return true;
    }
    if (each.sink_count == relay::most_sinks) return false;
    each.sinks[each.sink_count] = sink;
    store(each.sink_count, each.sink_count + 1);
    return true;
  }
  return false;
}

/// Whether any relay was set up. A cache that no transfer uses is left alone.
inline bool relay_lost_events(const snapshot& process) {
  bool changed = false;
  for (const listener& deaf : process.listeners) {
    const listener* sink = deaf.fed_by == nullptr ? &deaf : listener_in(process, deaf.fed_by);
    if (!is_deaf_cache(process, deaf) || sink == nullptr || sink->notify.call == nullptr) continue;
    list<const object*> sources;
    arena memory;
    for (const delivery& one : deaf.deliveries) {
      // Also for a way that nothing takes yet, if the cache is deaf to one that is taken.
      const object* source = carried_out_at(process, *one.way).owner;
      if (!one.arrived && source != sink->owner && layer_of(source).subscribe != nullptr)
        sources.insert(memory, source);
    }
    if (sources.empty()) continue;
    const loader_pause loader;
    const object* self = object_at(process, address_of(&own_relays));
    if (loader.timed_out() || self == nullptr || !keep_for_good(*self) ||
        !keep_for_good(*sink->owner))
      continue;
    for (const object* source : sources) {
      if (!keep_for_good(*source)) continue;
      for (unsigned attempt = 0; !relay_lock.try_lock(); ++attempt) wait_a_little(attempt);
      changed = add_relay(*source, sink->notify) || changed;
      relay_lock.unlock();
    }
  }
  return changed;
}

HOOKCHECK_DETAIL_PLAIN_END
