// A process as it was observed, and what the trials showed.
#pragma once

#include "fault_handlers.hpp"
#include "layer.hpp"
#include "relay.hpp"
#include "shared_runtime.hpp"
#include "transfer.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

struct object {
  text path;
  text name;
  text preloaded_as;  ///< its item in `LD_PRELOAD`, if it has one
  elf_image image;
  address begin;
  address end;
  const layer* kind;
  const layer* embeds;
  const layer* hidden_heap;       ///< an allocator that is linked into it, and serves it alone
  const layer* runtime;           ///< if it is one that needs the fault signals
  const shared_runtime* copy_of;  ///< null too if no other object may be a copy of the same
  detail::version version;
  text title;  ///< "glibc 2.36", or the file name of an object that we do not know
  list<entry_id> defined;
  list<entry_id> imported;
  list<const object*> needed;
  const object* opened_with;  ///< what `dlopen` was asked for; null if loaded at start-up
  bool is_program;
  bool is_loader;
  bool is_cxx_runtime;
  bool has_dynamic_tls;

  bool has_heap;           ///< known to have one of its own
  bool reaches_next_free;  ///< it is unknown, and has a way to pass foreign blocks on
  bool uses_guard;
  bool guard_is_idle;  ///< it is off, or the program has a `malloc` of its own before it
  bool settled;        ///< certain to be whole, and to stay loaded while it is inspected
};

inline bool is(const object* owner, const layer& kind) {
  return owner != nullptr && owner->kind == &kind;
}

/// What is known of `owner`, which may be null.
inline const layer& layer_of(const object* owner) {
  return owner != nullptr && owner->kind != nullptr ? *owner->kind : no_layer;
}

enum class reach : unsigned char { code, unknown, dangling };

struct hop {
  mechanism how;
  reach state;
  address target;
  const object* owner;        ///< null outside any loaded object
  std::size_t jump_end;       ///< of a patch: the bytes that it took
  std::size_t function_size;  ///< of the function at `target`, if a symbol says
};

/// Who hands out and takes back blocks. `probe/heaps.hpp` finds which providers share a heap.
struct provider {
  const object* owner;
  family serves;  ///< an unknown object may serve each family in another way
  bool known;     ///< certain to have a heap of its own
  const provider* same_as;
  list<const provider*> apart_from;
  text proof;
  list<const provider*> dies_of = {};  ///< the heaps whose block has ended a trial in its `free`
};

inline const provider* heap_of(const provider* source) {
  while (source != nullptr && source->same_as != nullptr) source = source->same_as;
  return source;
}

/// The hops that a call to one entry point takes, with the callers that take them.
struct route {
  entry_id entry;
  unsigned entry_index;  ///< the same in each object of one release, unlike `entry`
  bool usual;            ///< the route of the program, of libc, or else of the global scope
  list<hop> hops;
  list<const object*> callers;
  const route* forwards_to;
  const route* continues;  ///< libc's own, to which the wrapper at its end is shown to pass calls
  const provider* source;
};

// Routes are built with at least one hop.
inline const hop& first_hop(const route& way) { return way.hops[0]; }
inline const hop& last_hop(const route& way) { return way.hops[way.hops.size() - 1]; }

/// The route that does the work of `way` in the end.
inline const route& serving(const route& way) {
  const route* last = &way;
  while (last->forwards_to != nullptr) last = last->forwards_to;
  return *last;
}

/// One of glibc's four call hooks that is set to something else than glibc's own code.
struct hook_variable {
  const char* name;
  entry_id entry;
  address cell;
  hop value;
};

struct signal_hook {
  int number;
  hop handler;
};

struct misalignment {
  const route* way;
  std::size_t alignment;
  std::size_t size;
  address block;
  unsigned failed;
  unsigned tried;
};

/// The page that a trial is about. A listener's callback may run on any thread, for any unmap.
struct watch {
  address page;
  bool heard;
  address counter;  ///< where a listener that takes no callback counts its notices; else 0

  void notice(address begin, std::size_t size) {
    const address watched = load(page);
    if (watched != 0 && watched - begin < size) store(heard, true);
  }
};

/// Whether one listener hears of memory that leaves by one route.
struct delivery {
  const route* way;
  bool arrived;
  bool tried;  ///< a test page showed it, and not the route alone
};

enum class hearing : unsigned char {
  by_hooks,   ///< on all the mapping calls
  by_munmap,  ///< it defines that name, and has a heap of its own for the rest
  by_kernel,
};

/// The transfers that can meet a stale registration in a cache.
enum class traffic : unsigned char { any, one_sided, none };

/// What a listener's caches are for. All zeros means that any transfer may use them.
struct cache_use {
  traffic carries;
  text why;  ///< unless that is `any`
  /// The library whose optional components have opened the caches, if they all carry no messages.
  const object* opened_by;
  list<text> components;
};

/// One loaded copy of a layer that listens for memory events.
struct listener {
  const object* owner;
  hearing hears;
  bool depended_on;         ///< it has a cache, or something has subscribed to its unmap events
  bool may_be_depended_on;  ///< it does not say
  bool watches_gpu;      ///< its cache also holds GPU memory, and asks the GPU's runtime about it
  bool is_at_work;       ///< its library has been started, whether or not it listens
  bool tracks_devices;   ///< something has subscribed to its device allocation events
  bool caches_devices;   ///< something else has subscribed to its device frees
  const object* client;  ///< whose callback that is; null for its own cache, or if unknown
  const object* fed_by;  ///< the listener that passes events on to it, if it sets no hooks
  list<delivery> deliveries;
  notifier notify = {};
  cache_use use = {};
  list<text> providers = {};      ///< the fabrics that it has open
  list<address> hit_counts = {};  ///< where its caches count the registrations that they reuse
};

/// A repair has the events of `source` passed on to `sink`.
struct hand_over {
  const object* source;
  const object* sink;
};

/// A function that a loaded patcher has yet to overwrite.
struct planned_patch {
  const object* patcher;
  entry_id entry;
  hop victim;  ///< with the `jump_end` that the patch will have
};

/// A hook of an earlier inspection whose place another has taken.
struct displacement {
  const object* owner;
  const route* way;
  hop interposer;
};

/// An object whose MPI calls reach another library than the one that it was built for.
struct mpi_crossing {
  const object* caller;
  const object* meant;
  const object* reached;
  text call;
  text meant_family;
  text reached_family;
};

/// A library that an earlier inspection saw, and that has been closed since.
struct closed_library {
  text path;
  address begin;
  address end;
};

struct tls_user {
  const object* owner;
  std::size_t size;
};

/// A `dlopen` that has just failed. All zeros if none has.
struct failed_open {
  text file;
  bool lacks_static_tls;
  std::size_t tls_size;      ///< of that file; 0 if it is not known
  list<tls_user> tls_users;  ///< those that have some of the loader's reserve
  const object* opener;      ///< whose own search path has the file
  text folder;
  const object* wrapper;  ///< of the opener's `dlopen`; null unless that has lost the search path
};

struct snapshot {
  /// The process is in `exit`, perhaps from a signal handler that interrupted its allocator. So it
  /// is only read, and there are no trials.
  bool is_ending;
  list<object> objects;  ///< in load order
  list<const object*> by_address;
  /// Not in `by_address`. The kernel leaves the gaps between the segments of the program and of the
  /// loader unmapped, and another object can come to lie there.
  list<const object*> around_others;
  const object* libc;
  const object*
      sole_heap;  ///< the object whose heap is in place of all others, whatever routes say
  const object* underlying_allocator;  ///< the one that hookcheck's guard draws on
  address break_cell;                  ///< glibc's `__curbrk`
  address first_use_cell;              ///< the `__malloc_hook` that an old glibc consults
  list<route> routes;                  ///< ordered by entry point
  /// From the own functions of libc and of a device's driver, where no slot leads to them.
  list<route> inner_routes;
  list<hook_variable> hook_variables;
  list<signal_hook> signals;
  fault_handlers faults;
  list<const object*> runtime_copies;  ///< the objects that have a `copy_of`
  list<duplicated_runtime> duplicated_runtimes;
  list<mpi_crossing> mpi_crossings;
  detail::failed_open failed_open;
  list<planned_patch> planned_patches;
  list<entry_id> hookable_device_calls;  ///< those for which a loaded layer has a hook
  list<text> activators;                 ///< what made a legacy MPI heap go live
  list<hand_over> relays;
  host_facts host;

  list<provider> providers;
  list<misalignment> misalignments;
  unsigned alignment_trials;
  list<listener> listeners;
  bool uses_windows;         ///< the job may make one-sided transfers; set only where that matters
  list<transfer> transfers;  ///< only after the transfer trial of a job
  list<displacement> displacements;
  list<closed_library> closed;  ///< the latest first
  list<unchecked_item> unchecked;
};

/// Records what could not be checked, once.
[[gnu::noinline]] inline void leave_unchecked(snapshot& process, arena& memory, text what,
                                              text why) {
  for (const unchecked_item& item : process.unchecked) {
    if (same(item.what, what)) return;
  }
  process.unchecked.push(memory, {what, why});
}

HOOKCHECK_DETAIL_PLAIN_END
