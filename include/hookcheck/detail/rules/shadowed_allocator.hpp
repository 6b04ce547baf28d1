// shadowed-allocator: an allocator is loaded but serves nothing.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Whoever loaded it expected it to serve `malloc`. glibc is always there, so it is no news.
inline void find_shadowed_allocators(const snapshot& process, findings& out) {
  const route* usual = usual_route(process, malloc_entry);
  if (usual == nullptr || usual->source == nullptr) return;
  const provider* heap = heap_of(usual->source);
  for (const object& each : process.objects) {
    if (!has_heap(&each) || &each == process.libc || !each.settled ||
        &each == process.underlying_allocator || !each.defined.contains(malloc_entry)) {
      continue;
    }
    bool serves =
        &each == process.providers[0].owner && !are_apart(heap, process.providers.begin());
    for (const route& way : process.routes) {
      serves = serves || (family_of(way.entry) == family::c && !way.callers.empty() &&
                          way.source != nullptr && heap_of(way.source)->owner == &each);
    }
    if (serves) continue;
    draft idle{out, severity::note};
    idle.layer(&each);
    idle.route(*usual);
    if (each.opened_with != nullptr) {
      idle.proof("{} was opened after start-up, too late to take over", {each.name});
    } else {
      idle.proof("{} comes before {} in the search order", {title_of(heap->owner), each.name});
    }
    cure_by_unloading(process, &each, idle);
    if (each.preloaded_as.empty()) {
      idle.offer(
          command(format(out.memory, "export LD_PRELOAD={}", {shell_word(out.memory, each.path)})));
    }
    idle.submit("its settings have no effect on malloc", "{} is loaded, but {} serves malloc",
                {title_of(&each), title_of(heap->owner)});
  }
}

HOOKCHECK_DETAIL_PLAIN_END
