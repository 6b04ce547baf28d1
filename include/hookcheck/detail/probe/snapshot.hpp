// From the process to a snapshot.
#pragma once

#include "../observe/fault_handlers.hpp"
#include "../observe/host.hpp"
#include "../observe/mpi_calls.hpp"
#include "../observe/objects.hpp"
#include "../observe/relays.hpp"
#include "../observe/runtime_copies.hpp"
#include "binding.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline void trace_routes(snapshot& process, arena& memory, hop_tracer& tracer) {
  if (process.libc == nullptr) {
    return leave_unchecked(process, memory, "hooks, heaps and alignment",
                           "this is a static executable, whose calls cannot be followed");
  }
  if (has_other_namespaces(process.objects[0].image)) {
    leave_unchecked(process, memory, "libraries in other link namespaces",
                    "dlmopen or LD_AUDIT keeps them out of sight");
  }
  route_builder routes{process, memory, tracer};
  if (!process.is_ending) prime_glibc(process, routes);
  routes.trace();
  if (!process.is_ending) bind_lazy_slots(process, memory, routes);
  routes.finish();
  for (const object& each : process.objects) {
    if (each.kind != nullptr && each.kind->observe != nullptr)
      each.kind->observe(process, memory, each);
  }
}

inline void take_snapshot(snapshot& process, arena& memory, const loader_pause& loader,
                          const fault_handlers* earlier = nullptr) {
  const auto read_objects = [&] {
    observe_objects(process, memory, loader.holds());
    if (memory.exhausted() || process.objects.empty()) return;
    hop_tracer tracer{process, memory};
    trace_routes(process, memory, tracer);
    observe_signals(process, memory, tracer);
    observe_fault_handlers(process, memory, earlier);
    observe_mpi_calls(process, memory);
    observe_relays(process, memory);
    if (process.libc != nullptr && process.runtime_copies.size() > 1)
      observe_runtime_copies(process, memory);
    for (const layer* kind : known_layers) {
      if (kind->describe != nullptr)
        process.host.layer_facts.push(memory, {kind->id, kind->describe(process, *kind, memory)});
    }
  };
  if (under_memory_sanitizer) {
    leave_unchecked(process, memory, "hooks, heaps and alignment",
                    "MemorySanitizer takes the loader's data for uninitialised");
  } else if (loader.holds()) {
    read_objects();
  } else if (const object_list_lock lock; !lock.timed_out()) {
    with_objects_mapped(read_objects);
  }
  if (process.objects.empty()) {
    leave_unchecked(process, memory, "hooks, heaps and alignment",
                    "another thread stays inside dl_iterate_phdr, and keeps the list of libraries");
  }
  observe_host(process, memory);
}

HOOKCHECK_DETAIL_PLAIN_END
