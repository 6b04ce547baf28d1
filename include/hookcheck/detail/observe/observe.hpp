// From the process to a snapshot.
#pragma once

#include "../layers/known.hpp"
#include "../model/snapshot.hpp"
#include "../sys/loader.hpp"

#include "host.hpp"
#include "objects.hpp"
#include "planned_patches.hpp"
#include "routes.hpp"

HOOKCHECK_DETAIL_BEGIN

inline void observe_routes(snapshot& process, arena& memory, hop_tracer& tracer) {
  if (process.libc == nullptr) {
    leave_unchecked(process, memory, "routes, heaps and alignment",
                    "this is a static executable, whose calls go through no slots");
    return;
  }
  if (has_other_namespaces(process.objects[0].image)) {
    leave_unchecked(process, memory, "libraries in other link namespaces",
                    "dlmopen or LD_AUDIT keeps them out of sight");
  }

  route_builder{process, memory, tracer}.build();
  observe_planned_patches(process, memory);
  if (first_object(process, opal_ptmalloc2_layer) != nullptr) {
    process.activators = opal_ptmalloc2_activators(memory);
  }
}

inline void observe(snapshot& process, arena& memory, const loader_pause& loader) {
  const auto look = [&] {
    observe_objects(process, memory, loader.holds());
    if (memory.exhausted()) return;
    hop_tracer tracer{process, memory};
    observe_routes(process, memory, tracer);
    observe_signals(process, memory, tracer);
    process.host.cuda = describe_cuda(process, memory);
  };
  if (under_memory_sanitizer) {
    leave_unchecked(process, memory, "routes, heaps and alignment",
                    "MemorySanitizer takes the loader's data for uninitialised");
  } else if (loader.holds()) {
    look();
  } else {
    with_objects_mapped(look);
  }
  observe_host(process, memory);
}

HOOKCHECK_DETAIL_END
