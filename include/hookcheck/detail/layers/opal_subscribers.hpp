// Who has subscribed to OPAL's events. Only its own cache says so by a flag.
#pragma once

#include "../sys/mappings.hpp"
#include "../sys/relocations.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// OPAL walks its subscribers unlocked, so leaving the list can crash another thread. We join once
/// and stay, and each inspection borrows one of these for its trial.
struct opal_watches {
  static constexpr address our_mark = 0x686b6377;
  static constexpr std::size_t count = 16;
  address mark;  ///< tells another copy of hookcheck that nothing depends on this subscription
  watch all[count];
  bool taken[count];
};

/// `callback_list_item_t`, private to opal/memoryhooks/memory.c. It is the same from 1.10 to 5.0
/// except in a debug build, and finding our own subscription in the list confirms it.
struct opal_subscription {
  address object_header[2];
  address next;
  address previous;
  address is_free;
  address callback;
  address argument;
};

/// `opal_list_t`: an object's header, an item that closes the ring, and the length.
inline constexpr std::size_t opal_list_sentinel = 2, opal_list_first = 4, opal_list_length = 7;

/// An object starts with the address of its class, and a class with that of its name.
inline bool is_subscription_class(const object& opal, address type) {
  const address name = lies_in(opal.image, type, PF_W) ? load_word(type) : 0;
  return lies_in(opal.image, name, PF_R) &&
         std::strcmp(pointer_at<const char>(name), "callback_list_item_t") == 0;
}

/// The items of `ring`, if it is the list that has our own. It may change while it is read.
inline list<opal_subscription> read_subscriptions(const object& opal, arena& memory,
                                                  const safe_reader& reader, address ring,
                                                  const opal_watches& own) {
  list<opal_subscription> items;
  bool has_own = false;
  opal_subscription item{};
  item.next = reader.word_at(ring + opal_list_first * sizeof(address));
  while (item.next != ring + opal_list_sentinel * sizeof(address)) {
    if (items.size() == 64 || memory.exhausted() || !reader.read(item.next, &item, sizeof item))
      return {};
    if (!is_subscription_class(opal, item.object_header[0])) return {};
    has_own = has_own || item.argument == address_of(&own);
    items.push(memory, item);
  }
  return has_own ? items : list<opal_subscription>{};
}

/// The list is a static variable, which begins with the address of its class.
__attribute__((no_sanitize_address, no_sanitize_thread)) inline list<opal_subscription>
find_subscriptions(arena& memory, const object& opal, const opal_watches& own) {
  const address list_class = find_address(opal.image, "opal_list_t_class");
  const range<address> words = variables_of(opal.image, true);
  const safe_reader reader;
  const volatile address* end = words.end();
  for (const volatile address* at = words.begin(); at + opal_list_length < end; ++at) {
    if (*at != list_class || list_class == 0 || at[opal_list_length] == 0) continue;
    const list<opal_subscription> items =
        read_subscriptions(opal, memory, reader, address_of(at), own);
    if (!items.empty()) return items;
  }
  return {};
}

inline bool is_hookchecks(const opal_subscription& item, const object* holder) {
  return holder != nullptr && lies_in(holder->image, item.argument, PF_W) &&
         safe_reader{}.word_at(item.argument) == opal_watches::our_mark;
}

/// OPAL's own library has its cache, and like these others the callbacks that pass events on to UCX
/// and to libfabric. Each of those is judged as a listener by itself.
inline bool is_judged_apart(const object& opal, const object* holder) {
  return holder == &opal ||
         (holder != nullptr && (defines(holder->image, "opal_common_ofi_export_memory_monitor") ||
                                (holder->needed.contains(&opal) && !holder->is_program &&
                                 imports(holder->image, "ucm_vm_munmap"))));
}

/// False if the list was not found.
inline bool read_opal_clients(const snapshot& process, arena& memory, listener& opal,
                              const opal_watches& own) {
  const list<opal_subscription> items = find_subscriptions(memory, *opal.owner, own);
  for (const opal_subscription& item : items) {
    const object* holder = object_at(process, item.callback);
    if (is_judged_apart(*opal.owner, holder) || is_hookchecks(item, holder)) continue;
    opal.depended_on = true;
    opal.client = holder;
  }
  return !items.empty();
}

HOOKCHECK_DETAIL_PLAIN_END
