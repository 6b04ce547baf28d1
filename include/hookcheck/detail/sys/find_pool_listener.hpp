// Looking for the guard that is to hear of pools.
#pragma once

#include "loader.hpp"
#include "notes.hpp"
#include "pool_listener.hpp"

HOOKCHECK_DETAIL_INTERFACE_BEGIN

/// Only the object that has started the guard has a listener, and that object is never unloaded.
// NOLINTNEXTLINE(misc-definitions-in-headers): one source of the library includes this
HOOKCHECK_DETAIL_CALL void find_pool_listener(pool_link& link) noexcept {
  bool has_guard = false;
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    const address anchor = note_target(image, note_type::pools);
    has_guard = has_guard || anchor != 0;
    pool_listener* found = anchor == 0 ? nullptr : load(*pointer_at<pool_listener*>(anchor));
    if (found != nullptr) store(link.listener, found);
    return found != nullptr;
  });
  store(link.has_no_guard, !has_guard);
  store(link.has_looked, true);
}

HOOKCHECK_DETAIL_INTERFACE_END
