// Writing a verdict.
#pragma once

#include "../render/frames.hpp"
#include "analysis.hpp"
#include "rerun.hpp"
#include "verdict.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

class verdict_draft {
 public:
  /// It starts with the place of the fault, and with what the process printed.
  verdict_draft(const analysis& seen, arena& memory) : seen_(seen), memory_(memory) {
    const incident& crash = seen.crash;
    for (const text gap : crash.missing) made.missing.push(memory, gap);
    if (!crash.said.words.empty()) prove("it printed \"{}\"", {crash.said.words});
    if (seen.has(seen.fault) && crash.lacks_innermost) {
      prove("the innermost frame that is left is {}", {name(seen.fault)});
    } else if (seen.has(seen.fault)) {
      place_fault(seen.fault);
    } else if (!crash.log.script_place.empty()) {
      made.fault = format(memory, "native code, called from {}", {crash.log.script_place});
    }
    if (seen.has(seen.fault) && !crash.log.script_place.empty())
      prove("{} was at {}", {crash.log.script_language, crash.log.script_place});
  }

  arena& memory() const { return memory_; }
  text name(const frame* one) const { return describe_frame(memory_, *one); }

  [[gnu::noinline]] void say(verdict_kind kind, const char* pattern, pieces values = {}) {
    made.kind = kind;
    made.summary = format(memory_, pattern, values);
  }
  [[gnu::noinline]] void prove(const char* pattern, pieces values = {}) {
    made.evidence.push(memory_, format(memory_, pattern, values));
  }
  [[gnu::noinline]] void admit(const char* pattern, pieces values = {}) {
    made.missing.push(memory_, format(memory_, pattern, values));
  }
  [[gnu::noinline]] void advise(const cure& step) { made.next.push(memory_, step); }

  /// What the layer has for that purpose. `kind` may be null.
  [[gnu::noinline]] void offer(const layer* kind, purpose goal) {
    for (const remedy& each : (kind == nullptr ? no_layer : *kind).remedies) {
      if (each.goal == goal) advise(each.offer);
    }
  }

  [[gnu::noinline]] void accuse(const suspect& found) {
    accused = found.at;
    made.layer = found.kind == nullptr ? unknown_layer : found.kind->id;
    if (!made.function.empty() || found.at == nullptr || seen_.crash.lacks_innermost) return;
    // The frames within a stripped library have no names.
    if (share_library(*found.at, *seen_.fault) && !found.at->function.empty())
      place_fault(found.at);
  }

  verdict made{};
  const frame* accused = nullptr;

 private:
  void place_fault(const frame* at) {
    const frame* caller = seen_.own;
    while (seen_.has(caller) && caller > at && (is_heap_function(*caller) || is_runtime(*caller)))
      ++caller;
    made.function = at->function;
    made.fault = seen_.has(caller) && caller > at
                     ? format(memory_, "{}, called from {}", {name(at), name(caller)})
                     : name(at);
  }

  const analysis& seen_;
  arena& memory_;
};

/// A pure function and its id. The function leaves the draft alone if it returns false.
struct cause {
  const char* id;
  bool (*explains)(const analysis&, verdict_draft&);
};

HOOKCHECK_DETAIL_COLD_END
