// dangling-hook: a route or a signal handler leads into memory that is not executable.
#pragma once

#include "../sys/signals.hpp"
#include "cures.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline void cure_dangling(const snapshot& process, draft& out) {
  for (const layer* kind : known_layers)
    cure_by_layer(process, *kind, {}, purpose::stay_loaded, nullptr, out);
  out.advise("open the library that set it with RTLD_NODELETE, or do not dlclose it");
}

inline void name_closed_library(const snapshot& process, address target, draft& out) {
  for (const closed_library& gone : process.closed) {
    if (target >= gone.begin && target < gone.end)
      return out.proof("{} was there at an earlier inspection, and has been closed", {gone.path});
  }
}

/// No call is certain to reach a handler, so this much is a warning. It is none in a process that
/// has no more use for its handlers.
inline void find_dangling_handlers(const snapshot& process, findings& out) {
  draft handlers{out, severity::warning};
  list<text> names;
  for (const signal_hook& hook : process.signals) {
    if (hook.handler.state != reach::dangling || process.is_ending) continue;
    const char* letters = signal_abbreviation(hook.number);
    const text number = format(out.memory, "signal {}", {hook.number});
    const text name = letters == nullptr ? number : format(out.memory, "SIG{}", {letters});
    names.push(out.memory, name);
    handlers.layer(hook.handler.owner);
    handlers.proof("the handler of {} is {}, where there is no executable memory",
                   {letters == nullptr ? number : format(out.memory, "{} ({})", {name, number}),
                    hex{hook.handler.target}});
    name_closed_library(process, hook.handler.target, handlers);
  }
  if (names.empty()) return;
  cure_dangling(process, handlers);
  handlers.submit("that signal kills the job without a backtrace",
                  "the handler of {} leads to code that is no longer there",
                  {enumerate(out.memory, names, 4)});
}

inline void find_dangling_hooks(const snapshot& process, findings& out) {
  draft calls{out, severity::error};
  list<text> entries;
  for (const route& way : process.routes) {
    if (last_hop(way).state != reach::dangling) continue;
    calls.layer(last_hop(way).owner);
    calls.route(way);
    if (entries.empty())
      calls.proof("there is no executable memory at {}", {hex{last_hop(way).target}});
    name_closed_library(process, last_hop(way).target, calls);
    entries.insert(out.memory, label_of(way.entry));
  }
  if (!entries.empty()) {
    cure_dangling(process, calls);
    calls.submit("the next such call crashes", "{} {} to code that is no longer there",
                 {enumerate(out.memory, entries, 4), entries.size() == 1 ? "leads" : "lead"});
  }
  find_dangling_handlers(process, out);
}

HOOKCHECK_DETAIL_PLAIN_END
