// Comparing the hooks of two snapshots.
#pragma once

#include "../layers/known.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The object of this snapshot that `earlier`, from another, still is.
inline const object* still_loaded(const snapshot& process, const object* earlier) {
  const object* now = earlier == nullptr ? nullptr : object_at(process, earlier->begin);
  return now != nullptr && now->begin == earlier->begin && same(now->path, earlier->path) ? now
                                                                                          : nullptr;
}

inline void note_closed_libraries(snapshot& process, arena& memory, const snapshot& earlier) {
  constexpr std::size_t most = 256;  // a program may open and close without end
  for (const object& each : earlier.objects) {
    if (still_loaded(process, &each) == nullptr)
      process.closed.push(memory, {copy(memory, each.path), each.begin, each.end});
  }
  for (const closed_library& each : earlier.closed) {
    if (process.closed.size() < most)
      process.closed.push(memory, {copy(memory, each.path), each.begin, each.end});
  }
}

/// A hook that passes calls on has to keep the address that it replaced.
__attribute__((no_sanitize_address, no_sanitize_thread)) inline bool keeps_address(
    const object& interposer, address wanted) {
  for (std::size_t index = 0; index < interposer.image.segment_count && interposer.settled;
       ++index) {
    const elf_segment& data = interposer.image.segments[index];
    if (data.p_type != PT_LOAD || (data.p_flags & PF_W) == 0) continue;
    const address begin = interposer.image.bias + data.p_vaddr;
    const address end = begin + data.p_memsz;
    for (address at = (begin + 7) & ~address{7}; at + sizeof at <= end; at += sizeof at) {
      // What lies deep inside a large segment is some pool, and is not worth faulting in.
      if (at - begin >= 1 << 19 && end - at > 1 << 19) at = (end - (1 << 19)) & ~address{7};
      if (*pointer_at<const volatile address>(at) == wanted) return true;
    }
  }
  return false;
}

inline const route* same_route(const snapshot& process, const route& earlier) {
  const entry_id entry = known_entries.all[earlier.entry_index];
  if (first_hop(earlier).how == mechanism::got) {
    const object* caller =
        earlier.callers.empty() ? nullptr : still_loaded(process, earlier.callers[0]);
    return route_from(process, caller, entry);
  }
  for (const route& way : routes_of(process, entry)) {
    if (first_hop(way).target == first_hop(earlier).target) return &way;
  }
  return nullptr;
}

/// A hook that is simply gone was taken down, as its owner may do; this finds those overwritten.
inline void probe_displacements(snapshot& process, arena& memory, const snapshot& earlier) {
  for (const route& before : earlier.routes) {
    const route* now = before.hops.size() > 1 || first_hop(before).how == mechanism::got
                           ? same_route(process, before)
                           : nullptr;
    for (std::size_t index = 0; now != nullptr && index < before.hops.size(); ++index) {
      const hop& lost = before.hops[index];
      const object* owner = still_loaded(process, lost.owner);
      if (lost.how == mechanism::symbol || owner == nullptr || passes_through(*now, owner))
        continue;
      // Only a trial shows whether a listener has lost anything.
      if (process.is_ending && layer_of(owner).listen != nullptr) break;
      const hop& interposer = last_hop(*now);
      if (interposer.how == mechanism::symbol || interposer.state == reach::dangling) break;
      if (lost.how == mechanism::got && first_hop(*now).how != mechanism::got) break;
      const bool may_chain = interposer.owner != nullptr &&
                             !layer_of(interposer.owner).never_chains &&
                             keeps_address(*interposer.owner, lost.target);
      if (may_chain) {
        leave_unchecked(process, memory,
                        format(memory, "whether {} passes calls on to {}",
                               {title_of(interposer.owner), title_of(owner)}),
                        "it replaced that hook and kept its address, as one that chains does");
      } else {
        process.displacements.push(memory, {owner, now, interposer});
      }
      break;
    }
  }
}

HOOKCHECK_DETAIL_PLAIN_END
