// Taking the events of UCM's own hooks, to pass them on.
#pragma once

#include <new>

#include "../sys/mappings.hpp"
#include "../sys/shared_segments.hpp"
#include "ucm_events.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The bits of the calls in ucm/api/ucm.h. Unlike the event for any unmap, these are not raised for
/// what another layer passes on to UCM, so two relays cannot form a loop.
enum class ucm_call : int {
  mmap = 1 << 0,
  munmap = 1 << 1,
  mremap = 1 << 2,
  shmat = 1 << 3,
  shmdt = 1 << 4,
  sbrk = 1 << 5,
  madvise = 1 << 6,
  brk = 1 << 7
};

/// `ucm_event_t` for a call: a cell for the result, and then the arguments.
struct ucm_call_event {
  struct on_range {
    address begin;
    std::size_t size;
    int third;
    int fourth;
  };
  struct on_segment {
    int id;
    address begin;
    int flags;
  };
  address result;
  union {
    on_range range;
    on_segment segment;
    std::intptr_t increment;
  };
};

/// It lies in the relay.
struct ucm_subscription {
  ucm_handler handler;
  std::size_t (*segment_size_at)(address);
};
static_assert(sizeof(ucm_subscription) <= sizeof(relay::subscription));

inline bool discards_pages(int advice) {
  constexpr int lazily = 8;  // MADV_FREE, which an old glibc does not name
  return advice == MADV_DONTNEED || advice == MADV_REMOVE || advice == lazily;
}

inline void relay_ucm_call(int type, const void* event, void* argument) {
  const relay& to = *static_cast<const relay*>(argument);
  const auto& call = *static_cast<const ucm_call_event*>(event);
  const auto lower_break_to = [&](address end, address now) {
    if (end != 0 && end < now) to.pass_on(end, now - end);
  };
  switch (static_cast<ucm_call>(type)) {
    case ucm_call::mmap:
      if ((call.range.fourth & MAP_FIXED) != 0) to.pass_on(call.range.begin, call.range.size);
      return;
    case ucm_call::madvise:
      if (discards_pages(call.range.third)) to.pass_on(call.range.begin, call.range.size);
      return;
    case ucm_call::munmap:
    case ucm_call::mremap:
      return to.pass_on(call.range.begin, call.range.size);
    case ucm_call::shmat:
      if ((call.segment.flags & SHM_REMAP) == 0) return;
      return to.pass_on(call.segment.begin & ~(page_size() - 1), segment_size(call.segment.id));
    case ucm_call::shmdt:
      return to.pass_on(call.range.begin,
                        pointer_at<const ucm_subscription>(address_of(to.subscription))
                            ->segment_size_at(call.range.begin));
    case ucm_call::sbrk:
      if (call.increment >= 0) return;
      return lower_break_to(program_break() + static_cast<address>(call.increment),
                            program_break());
    case ucm_call::brk:
      return lower_break_to(call.range.begin, program_break());
  }
}

/// The handler's priority is below zero, so it runs before the system call.
inline bool subscribe_to_ucm(const object& ucm, relay& to) {
  if (to.source != 0) return true;
  auto* add = pointer_at<void(ucm_handler*)>(find_address(ucm.image, "ucm_event_handler_add"));
  auto* size_at = pointer_at<std::size_t(address)>(find_address(ucm.image, "ucm_get_shm_seg_size"));
  if (add == nullptr || size_at == nullptr || find_ucm_ring(ucm) == nullptr) return false;
  constexpr int every_call = 0xff;
  auto* own = ::new (static_cast<void*>(to.subscription))
      ucm_subscription{{nullptr, nullptr, every_call, own_priority, relay_ucm_call, &to}, size_at};
  add(&own->handler);
  return true;
}

HOOKCHECK_DETAIL_PLAIN_END
