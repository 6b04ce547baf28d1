// waiting-thread: the frames are those of a thread that only waits.
#pragma once

#include "../verdict_draft.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool explain_waiting_thread(const analysis& seen, verdict_draft& out) {
  if (seen.wait == nullptr) return false;
  const bool is_idle = seen.allocator.at == nullptr;
  out.made.is_idle = is_idle;
  out.say(verdict_kind::unrelated, "there is too little to tell: this thread only waits in {}",
          {out.name(is_idle ? seen.wait : seen.allocator.at)});
  out.admit(is_idle ? "the thread that had the signal"
                    : "the thread that holds the allocator's lock");
  out.advise(command(
      format(out.memory(), "gdb -batch -ex 'thread apply all bt' {} core", {seen.job.program}),
      "or -p PID; shows all threads"));
  return true;
}

HOOKCHECK_DETAIL_COLD_END
