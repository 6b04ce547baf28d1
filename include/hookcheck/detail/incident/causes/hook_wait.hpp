// hook-wait: the thread waits within a hook.
#pragma once

#include "advice.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool explain_hook_wait(const analysis& seen, verdict_draft& out) {
  const suspect& hook = seen.hook;
  if (seen.wait == nullptr || hook.at == nullptr) return false;
  out.accuse(hook);
  out.say(verdict_kind::hook_layer, "the process hangs, if it stays here: it waits within {}",
          {hook.kind != nullptr ? hook.kind->signs.title : out.name(hook.at)});
  out.made.is_hang = true;
  advise_inspection(seen, out, "names the hooks that conflict");
  out.offer(hook.kind, purpose::unpatch);
  return true;
}

HOOKCHECK_DETAIL_COLD_END
