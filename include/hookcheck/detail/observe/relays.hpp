// The relays that any copy of hookcheck has set up in this process.
#pragma once

#include "../model/queries.hpp"
#include "../sys/notes.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Only a trial shows whether one still works. Without a listener there can be none.
inline void observe_relays(snapshot& process, arena& memory) {
  bool has_listener = false;
  for (const object& each : process.objects)
    has_listener = has_listener || layer_of(&each).listen != nullptr;
  for (const object& holder : has_listener ? process.objects : list<object>{}) {
    const address table = holder.settled ? note_target(holder.image, note_type::relays) : 0;
    if (table == 0) continue;
    for (const relay& each : pointer_at<const relay_table>(table)->all) {
      for (std::size_t index = 0; index < load(each.sink_count); ++index) {
        const hand_over link{object_at(process, each.source),
                             object_at(process, each.sinks[index].function)};
        if (link.source != nullptr && link.sink != nullptr) process.relays.push(memory, link);
      }
    }
  }
}

HOOKCHECK_DETAIL_PLAIN_END
