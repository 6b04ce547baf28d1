// misaligned-allocation: an allocation path returned less alignment than was asked for.
#pragma once

#include "cures.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// A wrapper that passes calls on only passes the fault on.
inline const object* culprit_of(const snapshot& process, const misalignment& trial) {
  const object* heap = heap_of(trial.way->source)->owner;
  return heap == process.libc ? trial.way->source->owner : heap;
}

inline void report_misalignment(const snapshot& process, const misalignment& first, findings& out) {
  const object* owner = culprit_of(process, first);
  draft wrong{out, severity::error};
  wrong.layer(owner);
  unsigned failed = 0;
  unsigned tried = 0;
  list<text> entries;
  for (const misalignment& trial : process.misalignments) {
    if (culprit_of(process, trial) != owner) continue;
    wrong.route(*trial.way);
    entries.insert(out.memory, label_of(trial.way->entry));
    failed += trial.failed;
    tried += trial.tried;
  }
  wrong.proof("{} of {} bytes, aligned to {}, returned {}",
              {label_of(first.way->entry), first.size, first.alignment, hex{first.block}});
  wrong.proof("{} of {} test blocks from {} were misaligned",
              {failed, tried, enumerate(out.memory, entries, 4)});
  cure_by_removing_heap(process, owner, wrong);
  cure_by_layer(process, owner, purpose::align, wrong);
  wrong.submit("vectorised loops crash on such a block, and direct I/O (O_DIRECT) into it fails",
               "{} returns blocks with less alignment than was asked for", {title_of(owner)});
}

inline void find_misaligned_allocations(const snapshot& process, findings& out) {
  list<const object*> reported;
  for (const misalignment& trial : process.misalignments) {
    if (reported.contains(culprit_of(process, trial))) continue;
    reported.push(out.memory, culprit_of(process, trial));
    report_misalignment(process, trial, out);
  }
  if (process.misalignments.empty() && process.alignment_trials != 0) {
    out.clear("all {} test blocks were aligned", {process.alignment_trials});
  }
}

HOOKCHECK_DETAIL_PLAIN_END
