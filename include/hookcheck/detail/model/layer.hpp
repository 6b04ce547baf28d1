// All that is known of one library. `layers/` has one such descriptor in each file.
#pragma once

#include "../stack/frame.hpp"
#include "fault_handlers.hpp"
#include "result.hpp"
#include "version.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

struct layer;
struct listener;
struct object;
struct relay;
struct snapshot;
struct watch;

/// Why a cure is asked of a layer.
enum class purpose : unsigned char {
  unpatch,         ///< it has overwritten a function, and must not
  share_hooks,     ///< it has taken the hooks of `other`
  hear_otherwise,  ///< it is to hear of unmaps without hooks
  drop_cache,      ///< its own hooks were taken, and it is to do without events
  leave_out,       ///< the same, and it is to do without the components that have the caches
  remove_heap,
  stay_loaded,  ///< a hook dangles; all layers are asked, since its owner is gone
  align,
  track_devices,   ///< calls to a device avoid its hooks, and are to reach them
  forget_devices,  ///< the same, and it is to do without them
  caveat,          ///< on the cures for its heap
  avoid_crash,
  answer_warning,
  leave_signals,  ///< its handler takes faults that a runtime needs
};

struct remedy {
  purpose goal;
  cure offer;
  unsigned since = 0;            ///< the first release in which it works
  const char* if_set = nullptr;  ///< a variable without which it is of no use
  /// Whether it suits this process. It may rewrite the cure.
  bool (*fits)(const snapshot&, const object* other, cure&, arena&) = nullptr;
};

/// A defect in one process.
struct defect_case {
  text proof;  ///< empty if this process does not have it
  list<cure> cures;
};

/// A fault that a layer is known to have.
struct defect {
  entry_id entry;        ///< the layer's hook must be on this function, unless null
  unsigned fixed_in;     ///< the first sound release; 0 if no fix is known
  const layer* partner;  ///< must be live too, unless null
  severity level;
  const char* summary;
  const char* risk;
  const char* reference;  ///< the report upstream; may be null
  cure offer;             ///< may be empty
  /// For a defect that has further conditions, or whose cures depend on the process.
  defect_case (*examine)(const snapshot&, const object& owner, arena&) = nullptr;
  bool by_hand_over = false;  ///< it is in the events that another layer's hook passes on to it
  bool loses_events = false;  ///< so it explains wrong data after a call to `entry`
};

/// A string in two parts, or its descriptor would put the whole of it into every program.
struct split_constant {
  char first;
  text rest;
};

/// Patterns for `matches`.
struct frame_pattern {
  text files;
  text functions;
};

/// A part of a layer that can be left out.
struct component {
  text title;  ///< empty if there is none
  cure leave_out;
  bool copies_messages;
};

struct suspicion {
  text words;  ///< empty if there is nothing to say
  text test;   ///< a shell line; may be empty
};

/// How a layer shows in a backtrace or a log, where only names are left of it. Messages have `|`
/// between them, the longer of two that start alike first.
struct crash_signs {
  text title;
  bool is_hook;  ///< it comes into a process unasked, unlike an ordinary allocator

  bool has_no_checks;
  bool takes_signals;  ///< it replaces the handler that was there, and does not call it
  frame_pattern code;  ///< of its allocator or hook
  text sources;        ///< the same by parts of paths, with spaces between them
  text hosts;          ///< the libraries that hold that code among other things
  frame_pattern
      plugins;  ///< files of its own that are no programs, even where a tool cuts off the ".so"
  text heap_functions;    ///< within a hook, those of its own allocator
  frame_pattern handler;  ///< its signal handler, which only prints
  bool shows_trampoline;  ///< that handler never leaves out the frame by which it returns
  text printing_files;    ///< further libraries whose signal handlers only print
  /// A symbol of an interpreter. Of its handlers, the one with `SA_NODEFER` only prints, and tells
  /// where the script was.
  const char* interpreter;
  text commands;             ///< the programs that run it, which are on the `PATH`
  frame_pattern workers;     ///< the code with which its own threads begin
  bool has_arrays_on_stack;  ///< its compiler puts them there, and cannot tell of the stack's end
  frame_pattern runtime;     ///< code that only does what its caller asks
  frame_pattern transport;   ///< code that works for an MPI component
  frame_pattern notorious;   ///< code that people suspect on sight
  frame_pattern aborts;      ///< the functions by which it ends a process
  frame_pattern asserts;     ///< those of them that tell of a failed assertion
  text diagnostics;          ///< what its allocator prints when it finds damage
  text reports;              ///< what a checker calls the heap bugs that its own report shows
  text warnings;             ///< what is printed about its hooks
  text failures;             ///< what its hook prints as it ends the process
};

/// Gives up a test page by each route, and records whether `watch` was told.
using unmap_trial = void(const snapshot&, arena&, listener&, watch&);

/// Whatever does not apply is zero.
struct layer {
  const char* id;
  const char* name;

  // An object is the layer if it defines `symbol`, or if it `matches`.
  symbol_name symbol = "";
  bool (*matches)(const object&);
  split_constant constant;                ///< by which an allocator is known within a program
  bool (*is_embedded_in)(const object&);  ///< a hidden copy, once the object's imports are known
  version (*version_of)(const snapshot&, const object&, arena&);
  const char* library;  ///< how an allocator's own file name starts
  text settings;        ///< the variables that steer it; a report shows these and no others
  range<entry_point> entry_points;

  bool has_heap;          ///< else it is judged by trial, like an object that we do not know
  bool has_glibc_chunks;  ///< so that glibc measures its blocks rightly
  bool passes_foreign_blocks_on;  ///< to the next `free` in load order
  bool unmaps_by_system_call;
  /// Whether it ends the process if a block of `malloc` comes to `delete`, or the other way round.
  bool (*tells_new_from_malloc)(const snapshot&);
  bool is_glibcs_heap;  ///< or a copy of it, which gives memory back by libc's inner names
  bool is_legacy_mpi_heap;
  bool is_emulator;      ///< it runs the whole process, and cannot be sent a forged fault
  text exclusive_files;  ///< patterns of libraries that allow no `malloc` in front of theirs
  bool (*replaces_every_heap)(const object&);
  /// The entry point that it calls, through its own slot, to serve `entry`; or null.
  entry_id (*forward)(const object&, entry_id entry);

  bool never_chains;  ///< it overwrites a hook without a thought for who had it before
  bool patches_when_loaded;
  /// Of a device: the driver's entry point in which a call to `entry` ends.
  entry_id (*driver_call)(entry_id entry);
  const char* bypass_finding;    ///< of a device: the id for calls that avoid a listener's hook
  bool (*is_installed)(arena&);  ///< of a device: whether this machine has one
  const layer* device_hook_of;   ///< the listener that it tells of device allocations
  const layer* hooked_device;    ///< the device whose calls it takes for that listener
  /// It defines a device's frees, to keep a cache of its own fresh. Whether that cache is on.
  bool (*needs_device_frees)(const snapshot&);
  void (*observe)(snapshot&, arena&, const object&);  ///< reads what else a rule needs of it
  /// Subscribes, runs `trial`, and adds a listener or else an unchecked item.
  void (*listen)(snapshot&, arena&, const object&, unmap_trial* trial);
  bool listens_by_reading;  ///< with a null `trial`, `listen` calls nothing in the process
  /// Has the calls that end in its hooks passed on by `relay` from now on. It may be asked again.
  bool (*subscribe)(const object&, relay&);
  const char* events_end;  ///< the call after which it passes no events on, or null
  const char* own_munmap;  ///< its hook by name, which a test page can take where no route does
  text (*describe)(const snapshot&, const layer&, arena&);  ///< a row for the report, under its id
  text (*rule_out)(const snapshot&, const layer&,
                   arena&);  ///< a well-known conflict that cannot be here

  fault_printing prints_faults;
  fault_use uses_faults;

  range<remedy> remedies;
  range<defect> defects;
  crash_signs signs;
};

/// The functions of a layer that only a crash or the transfer trial calls. They are not in its
/// descriptor, so that a program which only inspects does not compile them.
struct layer_extras {
  const layer* kind;
  /// Has it return its free pages now, and not in its own time.
  void (*give_back)(const object&) = nullptr;
  /// What it has chosen to carry the job's messages, as a clause; may be empty.
  text (*describe_transport)(const snapshot&, const object&, arena&) = nullptr;
  /// Whether it may have raised this SIGSEGV on purpose. `own` is the first frame that is no
  /// runtime code, or null.
  bool (*faults_there)(const frame& fault, const frame* own, bool is_closed_page,
                       bool is_program) = nullptr;
  /// Whether its best-known conflict is possible in a crash that it only stood by, and the test.
  suspicion (*suspicion_in)(range<frame>, bool has_printed) = nullptr;
  /// The component that the frame is in. `own` is the first frame that is no runtime code.
  component (*component_of)(const frame& one, const frame& own, arena&) = nullptr;
};

constexpr layer named_layer(const char* id, const char* name) {
  layer it{};
  it.id = id;
  it.name = name;
  it.signs.title = name;
  return it;
}

inline constexpr layer no_layer{};

HOOKCHECK_DETAIL_PLAIN_END
