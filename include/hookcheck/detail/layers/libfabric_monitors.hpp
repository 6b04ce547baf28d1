// libfabric's memory monitors and their caches. It exports nothing of them, so they are found in
// its data, and each layout is confirmed there before it is used.
#pragma once

#include "libfabric_use.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The start of `struct ofi_mem_monitor`, the same in the source of 1.11 to 2.6.
struct fabric_monitor {
  address first_cache;  ///< a ring, which is null until the library is first used
  address last_cache;
  int memory_kind;  ///< 0 for the host's
  int state;        ///< from 1.13
  address init, cleanup, start, stop;
  address more_functions[3];
  address rest[3];  ///< from 1.22 its name; then what each sort of monitor adds
};

inline constexpr int fabric_monitor_running = 3;

/// The next record behind `previous` that looks like a monitor of host memory, or null.
__attribute__((noinline, no_sanitize_address,
               no_sanitize_thread)) inline const volatile fabric_monitor*
next_monitor(const object& owner, const volatile fabric_monitor* previous) {
  const range<address> words = variables_of(owner.image, false);
  const address extent = owner.end - owner.begin;
  for (address at = previous == nullptr ? address_of(words.begin()) : address_of(&previous->rest);
       at + offsetof(fabric_monitor, rest) <= address_of(words.end()); at += sizeof at) {
    const auto* it = pointer_at<const volatile fabric_monitor>(at);
    if (it->memory_kind != 0 || static_cast<unsigned>(it->state) > 4 ||
        it->init - owner.begin >= extent || (it->first_cache == 0) != (it->last_cache == 0))
      continue;
    if (lies_in(owner.image, it->init, PF_X) && lies_in(owner.image, it->cleanup, PF_X) &&
        lies_in(owner.image, it->start, PF_X) && lies_in(owner.image, it->stop, PF_X))
      return it;
  }
  return nullptr;
}

/// Every build has memhooks and userfaultfd, which share two functions and differ in the others.
__attribute__((no_sanitize_address, no_sanitize_thread)) inline bool has_monitors(
    const object& owner) {
  for (auto* one = next_monitor(owner, nullptr); one != nullptr; one = next_monitor(owner, one)) {
    for (auto* other = one; (other = next_monitor(owner, other)) != nullptr;) {
      if (one->init == other->init && one->cleanup == other->cleanup && one->start != other->start)
        return true;
    }
  }
  return false;
}

/// What is read of one `struct ofi_mr_cache`.
struct fabric_cache {
  address domain;
  address notice_count;  ///< where it is; 0 if the layout is not confirmed. That of hits is before
  bool watches_gpu;
};

/// The cache starts with its domain, later releases' provider, and a monitor for each kind of
/// memory: the host's, and then three GPUs'. Its place in the host monitor's ring follows. It ends
/// with two counts, a pool and two functions.
inline fabric_cache read_cache(const object& owner, const safe_reader& reader, address monitor,
                               address place) {
  constexpr address word = sizeof(address);
  address monitors = place - word;
  while (monitors >= place - 16 * word && reader.word_at(monitors) != monitor) monitors -= word;
  if (monitors < place - 16 * word) return {};
  fabric_cache cache{reader.word_at(monitors - word), 0, false};
  if (lies_in(owner.image, cache.domain, PF_R)) cache.domain = reader.word_at(monitors - 2 * word);
  for (address at = monitors + word; at < place && at <= monitors + 3 * word; at += word)
    cache.watches_gpu = cache.watches_gpu || reader.word_at(at) != 0;
  address words[80] = {};
  std::size_t count = 80;
  while (count > 8 && !reader.read(place, words, count * word)) --count;
  for (std::size_t index = 4; cache.notice_count == 0 && index + 1 < count; ++index) {
    if (lies_in(owner.image, words[index], PF_X) && lies_in(owner.image, words[index + 1], PF_X))
      cache.notice_count = place + (index - 2) * word;
  }
  return cache;
}

/// Notes what the caches of the monitor at `where` are for.
inline void read_caches(snapshot& process, arena& memory, const safe_reader& reader, address where,
                        listener& made) {
  std::size_t registering = 0;
  address place = reader.word_at(where);
  for (int left = 64; left > 0 && place != where && place != 0; --left) {
    const fabric_cache cache = read_cache(*made.owner, reader, where, place);
    if (cache.notice_count != 0) made.hit_counts.push(memory, cache.notice_count - sizeof(address));
    made.watches_gpu = made.watches_gpu || cache.watches_gpu;
    registering += is_datagram_domain(*made.owner, reader, cache.domain, memory) ? 0U : 1U;
    place = reader.word_at(place);
  }
  made.providers = open_providers(*made.owner, memory);
  made.use = use_of_fabric(process, made, place == where ? registering : SIZE_MAX, memory);
}

/// The listener whose events an imported monitor gets: the object that has its functions, or the
/// library beneath that.
inline const object* feeder_of(const snapshot& process, address functions) {
  const object* exporter = object_at(process, functions);
  if (exporter == nullptr || layer_of(exporter).listen != nullptr) return exporter;
  for (const object* each : exporter->needed) {
    if (defines(each->image, "opal_mem_hooks_release_hook")) return each;
  }
  // The components of Open MPI 4 name no library, and take the one that has loaded them.
  for (const object& each : process.objects) {
    if (each.settled && defines(each.image, "opal_mem_hooks_release_hook") &&
        defines(exporter->image, "opal_common_ofi_export_memory_monitor"))
      return &each;
  }
  return exporter;
}

/// The hook tells the caches, and then makes the system call. An address within a page has the
/// kernel refuse that. In a child of `fork` libfabric stops listening, since its lock may be taken.
inline void notify_memhooks(const notifier& hooks, address begin, std::size_t size) {
  const address before = begin % page_size() == 0 ? 1 : 0;
  if (begin != 0 && process_id() == hooks.process)
    pointer_at<int(address, std::size_t)>(hooks.function)(begin - before, size + before);
}

/// Its hook for `munmap`, also where another's jump has replaced the one that led there. A
/// `struct ofi_intercept` starts with its place in the ring, the name of the call, and the hook.
inline notifier memhooks_notifier(const elf_image& image, address first) {
  constexpr std::size_t most = 16;
  address at = first;
  for (std::size_t count = 0; count < most && lies_in(image, at + 3 * sizeof at, PF_W); ++count) {
    const address name = load_word(at + 2 * sizeof at);
    const address hook = load_word(at + 3 * sizeof at);
    if (lies_in(image, name, PF_R) && lies_in(image, hook, PF_X) &&
        std::strcmp(pointer_at<const char>(name), "munmap") == 0)
      return {notify_memhooks, hook, process_id()};
    at = load_word(at);
  }
  return {};
}

enum class monitor_sort : unsigned char { unknown, memhooks, imported, kernel, deaf_by_design };

/// By what follows the common part: the imported `fid_mem_monitor`, whose context points back; the
/// ring of patches; or a thread and the descriptor that it reads.
inline monitor_sort sort_of(const snapshot& process, arena& memory, const safe_reader& reader,
                            address where, const fabric_monitor& it, listener& made) {
  const elf_image& image = made.owner->image;
  const bool named = lies_in(image, it.rest[0], PF_R) && !lies_in(image, it.rest[0], PF_W);
  const address* added = it.rest + (named ? 1 : 0);
  const text name = named ? pointer_at<const char>(it.rest[0]) : "";
  if (reader.word_at(added[0] + sizeof(address)) == where) {
    made.fed_by = feeder_of(process, reader.word_at(added[0] + 3 * sizeof(address)));
    return monitor_sort::imported;
  }
  if (lies_in(image, added[0], PF_W) && lies_in(image, added[1], PF_W) &&
      reader.word_at(added[1]) == where + (address_of(added) - address_of(&it))) {
    // In 1.11, which has no state, the hook goes on to libc's function and so back to any relay.
    if (it.state == fabric_monitor_running) made.notify = memhooks_notifier(image, added[0]);
    return monitor_sort::memhooks;
  }
  if (same(name, "xpmem")) return monitor_sort::deaf_by_design;  // its mappings follow the peer's
  int descriptor = 0;
  std::memcpy(&descriptor, added + 1, sizeof descriptor);
  const text opened = read_link(memory, format(memory, "/proc/self/fd/{}", {descriptor}).data());
  return contains(opened, "userfaultfd") || contains(opened, "kdreg2") ? monitor_sort::kernel
                                                                       : monitor_sort::unknown;
}

inline void admit_unknown_monitor(snapshot& process, arena& memory, const object& owner) {
  leave_unchecked(
      process, memory,
      format(memory, "whether a cache in {} is told when memory is released", {owner.name}),
      "its memory monitors are not laid out as in libfabric 1.11 to 2.6");
}

/// False if the monitor has no cache that needs one.
inline bool listen_to_monitor(snapshot& process, arena& memory, const object& owner, address where,
                              unmap_trial* trial) {
  const safe_reader reader;
  fabric_monitor it{};
  listener made{};
  made.owner = &owner;
  made.depended_on = true;
  const bool read = reader.read(where, &it, sizeof it);
  // A ring's neighbour points back to it, which sets a monitor apart from other tables.
  if (read && ((it.state != fabric_monitor_running && it.state != 0) ||
               reader.word_at(it.first_cache + sizeof(address)) != where))
    return false;
  const monitor_sort sort =
      read ? sort_of(process, memory, reader, where, it, made) : monitor_sort::unknown;
  if (sort == monitor_sort::deaf_by_design) return false;
  // Only the memhooks can be judged by their routes alone.
  if (trial == nullptr && sort != monitor_sort::memhooks) return true;
  watch watched{};
  watched.counter = read_cache(owner, reader, where, it.first_cache).notice_count;
  const bool confirmed = sort != monitor_sort::unknown && watched.counter != 0;
  if (confirmed) read_caches(process, memory, reader, where, made);
  if (sort == monitor_sort::kernel) {
    made.hears = hearing::by_kernel;
  } else if (confirmed && trial != nullptr) {
    trial(process, memory, made, watched);
  }
  // Another thread may have closed that cache meanwhile.
  if (reader.word_at(where) == where) return false;
  if (confirmed && reader.word_at(where) == it.first_cache) {
    process.listeners.push(memory, made);
  } else {
    admit_unknown_monitor(process, memory, owner);
  }
  return true;
}

__attribute__((no_sanitize_address, no_sanitize_thread)) inline void listen_to_libfabric(
    snapshot& process, arena& memory, const object& owner, unmap_trial* trial) {
  if (!has_monitors(owner)) {
    // A provider that has no use for a cache is linked without them.
    if (holds_constant(owner, {'m', "r_cache_max_count"}))
      admit_unknown_monitor(process, memory, owner);
    return;
  }
  listener idle{};
  idle.owner = &owner;
  bool has_cache = false;
  for (auto* it = next_monitor(owner, nullptr); it != nullptr; it = next_monitor(owner, it)) {
    const address first = it->first_cache;
    idle.is_at_work = idle.is_at_work || first == address_of(it);
    if (first == 0 || first == address_of(it)) continue;
    has_cache = listen_to_monitor(process, memory, owner, address_of(it), trial) || has_cache;
  }
  if (has_cache || trial == nullptr) return;
  if (idle.is_at_work) idle.providers = open_providers(owner, memory);
  process.listeners.push(memory, idle);
}

HOOKCHECK_DETAIL_PLAIN_END
