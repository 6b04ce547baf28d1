// Two copies of UCM. Each overwrites libc's mapping functions, and passes no call on to the other.
#pragma once

#include "../model/ways.hpp"
#include "../sys/mappings.hpp"
#include "ucm_events.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// It takes no lock, as the process may be ending. So the kernel reads each handler, which another
/// thread may be freeing.
inline bool has_unmap_subscriber(const snapshot& process, const object& ucm) {
  const address start = address_of(find_ucm_ring(ucm));
  const safe_reader reader;
  ucm_handler handler{};
  address at = start;
  for (int count = 0; count < 64 && reader.read(at, &handler, sizeof handler); ++count) {
    if (object_at(process, at) != &ucm && handler.priority != own_priority &&
        (handler.events & (ucm_event_vm_unmapped | ucm_event_munmap)) != 0)
      return true;
    at = address_of(handler.next);
    if (at == start) break;
  }
  return false;
}

inline text find_deafened_ucm(const snapshot& process, const object& copy, const object& other,
                              arena& memory) {
  for (const hand_over& repair : process.relays) {
    if (repair.sink == &copy) return {};
  }
  const route* unmap = libc_route(process, munmap_entry);
  if (unmap == nullptr || last_hop(*unmap).owner != &other || !has_unmap_subscriber(process, copy))
    return {};
  return format(memory, "a cache relies on {} to tell it of released memory, but munmap ends in {}",
                {copy.name, other.name});
}

inline constexpr symbol_name ucm_symbols[] = {"ucm_set_event_handler"};

// Preloading one copy is no cure: the other libucs then starts that one again, which aborts.
inline constexpr shared_runtime ucx_runtime = [] {
  shared_runtime it{};
  it.name = "UCX";
  it.finding = "duplicate-runtime";
  it.symbols = ucm_symbols;
  it.find_harm = find_deafened_ucm;
  it.risk = "a registration cache keeps pages that are gone, and messages carry their old bytes";
  it.rebuild = "build {} against the job's UCX, and bundle no copy of that";
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
