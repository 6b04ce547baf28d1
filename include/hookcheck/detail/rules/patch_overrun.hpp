// patch-overrun: a jump is, or is about to be, longer than the function that it overwrites.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline void find_patch_overruns(const snapshot& process, findings& out) {
  constexpr const char* risk =
      "the code that follows that function is destroyed, and crashes when it runs";
  draft done{out, severity::error};
  const object* patcher = nullptr;
  for (const route& way : process.routes) {
    const hop& victim = first_hop(way);
    if (way.hops.size() < 2 || victim.function_size == 0 ||
        way.hops[1].jump_end <= victim.function_size) {
      continue;
    }
    patcher = last_hop(way).owner;
    done.layer(patcher);
    done.layer(victim.owner);
    done.route(way);
    done.proof(
        "a jump of {} bytes lies over {} in {}, which has {}",
        {way.hops[1].jump_end, label_of(way.entry), victim.owner->name, victim.function_size});
    if (!cure_by_layer(process, patcher, purpose::unpatch, done) &&
        !cure_by_unloading(process, patcher, done)) {
      done.advise("run without {}", {title_of(patcher)});
    }
  }
  if (done.has_cure()) {
    done.submit(risk, "{} has written past the end of a function", {title_of(patcher)});
  }

  if (process.planned_patches.empty()) return;
  draft ahead{out, severity::warning};
  const planned_patch& first = process.planned_patches[0];
  for (const planned_patch& plan : process.planned_patches) {
    ahead.layer(plan.patcher);
    ahead.layer(plan.victim.owner);
    ahead.entry(plan.entry);
  }
  ahead.proof("its patcher writes a jump of {} bytes, and {} in {} has {}",
              {first.victim.jump_end, label_of(first.entry), first.victim.owner->name,
               first.victim.function_size});
  cure_by_layer(process, first.patcher, purpose::unpatch, ahead);
  ahead.submit(risk, "MPI_Init of {} can write past the end of a function",
               {title_of(first.patcher)});
}

HOOKCHECK_DETAIL_PLAIN_END
