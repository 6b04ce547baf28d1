// stale-transfer: a real message carried the bytes of memory that had been given up.
#pragma once

#include "event_cures.hpp"
#include "known_defect.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline void prove_stale(const transfer& one, draft& stale) {
  const text how = one.is_one_sided ? "one-sided, " : "";
  if (const wrong_bytes& got = one.sent; got.size != 0) {
    stale.proof(
        got.other == 0
            ? "{}after {} on rank {}, rank {} got {} old bytes of {}"
            : "{}after {} on rank {}, rank {} got {} old bytes of {}, and {} other wrong ones",
        {how, one.way, got.sender, got.receiver, got.old, got.size, got.other});
  }
  if (const wrong_bytes& got = one.received; got.size != 0) {
    stale.proof("{}after {} on rank {}, {} bytes of {} from rank {} missed its new pages",
                {how, one.way, got.receiver, got.old + got.other, got.size, got.sender});
  }
}

/// Names each deaf cache that misses a call behind `one`, with its cures. False if there is none.
inline bool explain_stale(const snapshot& process, const transfer& one, draft& stale) {
  const snapshot bare = without_relays(process, stale.memory());
  bool explained = false;
  for (const listener& cache : bare.listeners) {
    const traffic carries = cache.use.carries;
    if (!cache.depended_on || carries == traffic::none ||
        (carries == traffic::one_sided && !one.is_one_sided))
      continue;
    for (const delivery& missed : cache.deliveries) {
      const entry_id call = missed.way->entry;
      if (!is_loss(bare, missed, cache) || (call != one.calls[0] && call != one.calls[1])) continue;
      const object* culprit = culprit_on(bare, *missed.way);
      stale.layer(cache.owner);
      if (culprit != nullptr) stale.layer(culprit);
      stale.show(*missed.way);
      stale.proof(culprit == nullptr ? "the cause: {} has a cache, and misses such calls"
                                     : "the cause: {} has a cache, and misses calls that go to {}",
                  {cache.owner->kind->name, title_of(culprit)});
      cure_lost_events(bare, cache, stale);
      explained = true;
    }
  }
  return explained;
}

/// The same for a hook that gets the call, and is known to pass on too little of it.
inline bool explain_by_defect(const snapshot& process, const transfer& one, draft& stale) {
  for (const layer* kind : known_layers) {
    for (const defect& fault : kind->defects) {
      if (!fault.loses_events || fault.entry != one.calls[0]) continue;
      const found_defect found = look_for_defect(process, *kind, fault, stale.memory());
      if (found.owner == nullptr) continue;
      stale.layer(found.owner);
      stale.show(*found.way);
      stale.proof("the cause: {}", {found.details.proof});
      cure_defect(fault, found, stale);
      return true;
    }
  }
  return false;
}

/// The ways of one kind of transfer that `suit`.
template <class Suits>
list<text> ways_where(const snapshot& process, bool one_sided, arena& memory, Suits suits) {
  list<text> ways;
  for (const transfer& one : process.transfers) {
    if (one.is_one_sided == one_sided && suits(one)) ways.push(memory, one.way);
  }
  return ways;
}

inline void report_stale_ways(const snapshot& process, findings& out) {
  draft stale{out, severity::error};
  list<text> ways;
  bool in_messages = false;
  for (const transfer& one : process.transfers) {
    if (one.is_gap || !is_stale(one)) continue;
    ways.insert(out.memory, one.way);
    in_messages = in_messages || !one.is_one_sided;
    stale.entry(one.calls[0]);
    prove_stale(one, stale);
  }
  if (ways.empty()) return;
  for (const transfer& one : process.transfers) {
    if (one.is_gap || !is_stale(one) || explain_stale(process, one, stale) ||
        explain_by_defect(process, one, stale))
      continue;
    if (const route* way = usual_route(process, one.calls[0])) stale.show(*way);
    stale.proof("the inspection found no cause for {}", {one.way});
  }
  if (!stale.has_cure())
    stale.advise("switch off the registration cache of this MPI, and try again");
  stale.submit("the job computes with wrong data, and no error shows that",
               "{} carry old bytes after {}",
               {in_messages ? "messages" : "one-sided transfers", enumerate(out.memory, ways)});
}

/// Something before the trial has left a stale registration, or the fabric is broken.
inline void report_wrong_first_message(const snapshot& process, findings& out) {
  for (const transfer& one : process.transfers) {
    if (one.is_gap || one.first.size == 0) continue;
    draft wrong{out, severity::error};
    wrong.proof("{} bytes of {} from rank {} were not those that it sent",
                {one.first.old + one.first.other, one.first.size, one.first.sender});
    wrong.advise("cure any other error first; else tell those who run the fabric");
    return wrong.submit("the job computes with wrong data, and no error shows that",
                        "messages between new buffers arrive wrong");
  }
}

inline void report_gaps(const snapshot& process, findings& out) {
  draft gaps{out, severity::note};
  const list<text> ways = ways_where(
      process, false, out.memory, [](const transfer& one) { return one.is_gap && is_stale(one); });
  if (ways.empty()) return;
  gaps.proof("so the messages did use a registration cache");
  gaps.advise("do not release a buffer by these calls once it has been in a message");
  gaps.submit("none, unless a program releases a buffer by such a call",
              "no library is told of {}, and messages then carry old bytes",
              {enumerate(out.memory, ways)});
}

inline void find_stale_transfers(const snapshot& process, findings& out) {
  report_stale_ways(process, out);
  report_wrong_first_message(process, out);
  report_gaps(process, out);
  for (const bool one_sided : {false, true}) {
    const list<text> sound = ways_where(process, one_sided, out.memory, [](const transfer& one) {
      return one.tried && !is_stale(one) && one.first.size == 0;
    });
    if (sound.empty()) continue;
    out.clear("{} arrive right after {}",
              {one_sided ? "one-sided transfers" : "real messages", enumerate(out.memory, sound)});
  }
}

HOOKCHECK_DETAIL_PLAIN_END
