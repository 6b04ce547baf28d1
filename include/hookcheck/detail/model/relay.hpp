// What a repair leaves in the process: subscriptions that pass one layer's events on to others.
#pragma once

#include "../sys/raw.hpp"

HOOKCHECK_DETAIL_BEGIN

/// How to tell a listener of memory that is about to go. `call` may run on any thread and inside
/// `free`, and leaves the memory as it is. It is null if the listener cannot be told.
struct notifier {
  void (*call)(const notifier&, address begin, std::size_t size);
  address function;  ///< the listener's own, and so within its object
  long process;      ///< the one that was inspected, for a listener that stops at a `fork`
};

/// One lasting subscription. It only grows, so its callback takes no lock.
struct relay {
  static constexpr std::size_t most_sinks = 8;
  address mark;  ///< for the source's layer, like `subscription`
  address subscription[8];
  address source;  ///< where the object that hears begins; 0 until it has taken the subscription
  std::size_t sink_count;
  notifier sinks[most_sinks];

  void pass_on(address begin, std::size_t size) const {
    const errno_keeper keep_errno;
    for (std::size_t index = 0; size != 0 && index < load(sink_count); ++index)
      sinks[index].call(sinks[index], begin, size);
  }
};

/// Each copy of hookcheck has one, and reads those of the others. Another layout needs another
/// note.
struct relay_table {
  relay all[4];
};

HOOKCHECK_DETAIL_END
