// Laying a crash at the door of an allocator, a hook or a finding.
#pragma once

#include "../../rules/judge.hpp"
#include "../verdict_draft.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Returns the allocator's title.
inline text accuse_allocator(const analysis& seen, verdict_draft& out) {
  const abort_message& said = seen.crash.said;
  const bool is_diagnosed = said.kind == message_kind::diagnostic;
  suspect allocator = seen.allocator;
  // A checker's frames are those of the bad access.
  if (allocator.at != nullptr && (!is_diagnosed || allocator.kind == said.speaker))
    out.prove("{} is allocator code", {out.name(allocator.at)});
  if (is_diagnosed) allocator.kind = said.speaker;
  out.accuse(allocator);
  if (seen.hook.at != nullptr && seen.hook.kind != nullptr)
    out.prove("it was called from within {}", {seen.hook.kind->signs.title});
  if (seen.hook.at != nullptr) out.accused = seen.hook.at;
  return allocator.kind != nullptr ? allocator.kind->signs.title : "the allocator";
}

inline const char* what_allocator_did(const analysis& seen) {
  const bool is_diagnosed = seen.crash.said.kind == message_kind::diagnostic;
  return is_diagnosed || !seen.is_direct() ? "objected" : "faulted";
}

/// Returns the hook's title.
inline text accuse_hook(const analysis& seen, verdict_draft& out) {
  const suspect& hook = seen.hook;
  out.accuse(hook);
  const text title = hook.kind == nullptr
                         ? format(out.memory(), "a hook of {}", {library_of(*hook.at)})
                         : hook.kind->signs.title;
  out.prove(hook.kind == nullptr || layer_of(*hook.at) == nullptr
                ? "glibc's allocator called {}, as it only does with a hook"
                : "{} is code of {}",
            {out.name(hook.at), title});
  return title;
}

/// The finding's cures are the next steps. Any others would lead away from the cause.
inline void lead_with(const finding& found, verdict_kind kind, const analysis& seen,
                      verdict_draft& out) {
  if (seen.blames_heap) accuse_allocator(seen, out);
  if (seen.blames_hook) accuse_hook(seen, out);
  out.made.explanation = found;
  out.say(kind, "{}: {}", {found.id, found.summary});
  if (kind == verdict_kind::hook_layer && out.made.layer.empty() && !found.layers.empty())
    out.made.layer = found.layers[0];
  for (const cure& each : found.cures) out.advise(each);
}

/// False if the dying process has no such finding.
inline bool lead_with(text id, verdict_kind kind, const analysis& seen, verdict_draft& out) {
  for (const finding& each : seen.crash.live.findings) {
    if (!same(each.id, id)) continue;
    lead_with(each, kind, seen, out);
    return true;
  }
  return false;
}

/// The layer whose signal handler printed the backtrace in a log, or null.
inline const layer* printing_layer(const incident& crash) {
  for (const layer* kind : known_layers) {
    if (same(kind->name, crash.log.printer)) return kind;
  }
  return nullptr;
}

HOOKCHECK_DETAIL_COLD_END
