// dangling-hook: a route or a signal handler leads into memory that is not executable.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline void cure_dangling(const snapshot& process, draft& out) {
  for (const layer* kind : known_layers)
    cure_by_layer(process, *kind, {}, purpose::stay_loaded, nullptr, out);
  out.advise("open the library that set it with RTLD_NODELETE, or do not dlclose it");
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
    entries.insert(out.memory, label_of(way.entry));
  }
  if (!entries.empty()) {
    cure_dangling(process, calls);
    calls.submit("the next such call crashes", "{} {} to code that is no longer there",
                 {enumerate(out.memory, entries, 4), entries.size() == 1 ? "leads" : "lead"});
  }

  // No call is certain to reach a handler, so this much is a warning.
  draft handlers{out, severity::warning};
  for (const signal_hook& hook : process.signals) {
    if (hook.handler.state != reach::dangling) continue;
    handlers.layer(hook.handler.owner);
    handlers.proof("the handler of signal {} is {}, where there is no executable memory",
                   {hook.number, hex{hook.handler.target}});
    cure_dangling(process, handlers);
  }
  if (handlers.has_cure()) {
    handlers.submit("that signal kills the job without a backtrace",
                    "a signal handler leads to code that is no longer there");
  }
}

HOOKCHECK_DETAIL_COLD_END
