// How a layer shows in a backtrace or a log, where only names are left of it.
#pragma once

#include "snapshot.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Patterns have spaces between them, and may end in `*`. Messages have `|` between them, the
/// longer of two that start alike first.
struct crash_signs {
  const layer* kind;
  text title;              ///< "UCX's memory hooks"
  bool is_hook;            ///< it comes into a process unasked, unlike an ordinary allocator
  text files;              ///< patterns of the libraries whose code is all this layer's
  text hosts;              ///< patterns of the libraries in which only the allocator or hook is
  text functions;          ///< patterns
  text sources = {};       ///< parts of paths, with spaces between them
  text objections = {};    ///< what its allocator prints when it finds damage
  text switch_off = {};    ///< a shell line
  text warnings = {};      ///< what is printed about its hooks
  text warning_cure = {};  ///< a shell line
};

HOOKCHECK_DETAIL_END
