// Who listens to UCM, and whether UCM hears.
#pragma once

#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// `ucm_event_handler_t`, private to UCM. It is the same in the source of 1.5 to 1.22, and
/// `find_ucm_ring` confirms it in the loaded library before it is used. The public
/// `ucm_set_event_handler` would initialise the library, and cannot say who else listens.
struct ucm_handler {
  const ucm_handler* previous;
  const ucm_handler* next;
  int events;
  int priority;
  void (*callback)(int type, const void* event, void* argument);
  void* argument;
};

// ucm/api/ucm.h
inline constexpr int ucm_event_munmap = 1 << 1;
inline constexpr int ucm_native_events = 0x3f;  // mmap to sbrk; later releases add two more bits
inline constexpr int ucm_event_vm_unmapped = 1 << 17;
inline constexpr int ucm_event_device_allocation = 1 << 20;
inline constexpr int ucm_event_device_free = 1 << 21;

/// Marks a handler as a trial's or a relay's: nothing depends on UCM for its sake.
inline constexpr int own_priority = -0x686b63;

/// The handler that makes the real system calls. It is a static variable, and always in the ring.
__attribute__((no_sanitize_address, no_sanitize_thread)) inline const ucm_handler* find_ucm_ring(
    const object& ucm) {
  const ucm_handler* found = nullptr;
  for (std::size_t index = 0; index < ucm.image.segment_count; ++index) {
    const elf_segment& data = ucm.image.segments[index];
    if (data.p_type != PT_LOAD || (data.p_flags & PF_W) == 0 || data.p_filesz > 1 << 20) continue;
    const address begin = ucm.image.bias + data.p_vaddr;
    for (address at = (begin + 7) & ~address{7}; at + sizeof(ucm_handler) <= begin + data.p_filesz;
         at += sizeof(address)) {
      const auto* handler = pointer_at<const ucm_handler>(at);
      if ((handler->events & ~0xc0) != ucm_native_events || handler->priority != 0 ||
          handler->argument != nullptr || handler->next == nullptr ||
          handler->previous == nullptr) {
        continue;
      }
      const elf_segment* code = segment_at(ucm.image, address_of(handler->callback));
      if (code == nullptr || (code->p_flags & PF_X) == 0) continue;
      if (found != nullptr) return nullptr;
      found = handler;
    }
  }
  return found;
}

/// The ring's head and UCM's own handlers lie inside the library; those of clients are on the heap.
inline void read_ucm_clients(const snapshot& process, const ucm_handler& start, listener& ucm) {
  for (const ucm_handler* handler = start.next; handler != &start; handler = handler->next) {
    if (object_at(process, address_of(handler)) == ucm.owner || handler->priority == own_priority)
      continue;
    if ((handler->events & ucm_event_device_allocation) != 0) {
      ucm.tracks_devices = true;
    } else if ((handler->events & ucm_event_device_free) != 0) {
      ucm.caches_devices = true;
    }
    if ((handler->events & (ucm_event_vm_unmapped | ucm_event_munmap)) == 0) continue;
    const object* client = object_at(process, address_of(handler->callback));
    ucm.depended_on = true;
    ucm.client = client != nullptr && starts_with(client->name, "libucs") ? nullptr : client;
  }
}

inline void on_ucm_unmap(int /*type*/, const void* event, void* watched) {
  const auto* pages = static_cast<const address*>(event);  // start, size
  static_cast<watch*>(watched)->notice(pages[0], pages[1]);
}

inline void notify_ucm(const notifier& ucm, address begin, std::size_t size) {
  pointer_at<void(address, std::size_t)>(ucm.function)(begin, size);
}

inline void listen_to_ucm(snapshot& process, arena& memory, const object& ucm, unmap_trial* trial) {
  using lock_call = void();
  using ring_call = void(ucm_handler*);
  auto* enter = pointer_at<lock_call>(find_address(ucm.image, "ucm_event_enter"));
  auto* leave = pointer_at<lock_call>(find_address(ucm.image, "ucm_event_leave"));
  auto* add = pointer_at<ring_call>(find_address(ucm.image, "ucm_event_handler_add"));
  auto* remove = pointer_at<ring_call>(find_address(ucm.image, "ucm_event_handler_remove"));
  const ucm_handler* ring = find_ucm_ring(ucm);
  if (ring == nullptr || enter == nullptr || leave == nullptr || add == nullptr ||
      remove == nullptr) {
    leave_unchecked(process, memory,
                    format(memory, "whether {} is told when memory is released", {title_of(&ucm)}),
                    "its list of handlers is not laid out as in UCX 1.5 to 1.22");
    return;
  }
  listener made{};
  made.owner = &ucm;
  if (const address tell = find_address(ucm.image, "ucm_vm_munmap"))
    made.notify = {notify_ucm, tell, 0};
  enter();
  read_ucm_clients(process, *ring, made);
  leave();
  if (made.depended_on || is_live(process, ucm)) {
    watch watched{};
    ucm_handler own{nullptr, nullptr, ucm_event_vm_unmapped, own_priority, on_ucm_unmap, &watched};
    add(&own);
    trial(process, memory, made, watched);
    remove(&own);
  }
  process.listeners.push(memory, made);
}

HOOKCHECK_DETAIL_PLAIN_END
