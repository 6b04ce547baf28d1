// Putting a violation into words, and choosing its next step.
#pragma once

#include "../layers/mpi_families.hpp"
#include "../model/violations/known.hpp"
#include "../stack/resolve.hpp"
#include "damage.hpp"
#include "rerun.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// It needs a second call, behind `find_lines`, to give the frames their lines. `closed` may be
/// null.
inline void resolve(arena& memory, block_stack& stack, const closed_objects* closed,
                    resolver& names) {
  list<frame> frames = names.resolve(memory, stack.raw);
  for (frame& one : frames) {
    if (closed == nullptr || !closed_objects::holds(one.instruction)) continue;
    const address code = one.instruction;
    one = {closed->path_of(code), "(closed)", {}, 0, closed_objects::offset_of(code)};
    one.is_return_address = true;
  }
  // The program has called a binding of MPI, and that the function which was checked.
  range<frame> own = frames;
  while (own.size() > 1 && matches(mpi_bindings, library_of(own[0])))
    own = {own.begin() + 1, own.size() - 1};
  stack.frames = folded(memory, own);
}

inline void resolve(arena& memory, violation& it, resolver& names) {
  for (block_stack* stack : {&it.accessed, &it.called, &it.allocated, &it.freed, &it.found})
    resolve(memory, *stack, it.closed, names);
}

inline text circumstance_of(arena& memory, const violation& found) {
  switch (found.when) {
    case checkpoint::release:
    case checkpoint::resize:
      return format(memory, "at the {}", {releaser_name(found)});
    case checkpoint::eviction:
      return "when the block left the quarantine";
    case checkpoint::allocator_call:
      return "before the allocator could meet the damage";
    case checkpoint::mpi_call:
      return "before the transfer";
    case checkpoint::mpi_completion:
      return "when the receive had ended";
    case checkpoint::pool_call:
      return "at an annotation of the pool";
    case checkpoint::exec:
      return "at exec";
    case checkpoint::verify:
      return "by hookcheck::guard::verify";
    case checkpoint::exit:
      return "at exit";
    case checkpoint::quick_exit:
      return "at _exit";
    case checkpoint::mpi_abort:
      return "at MPI_Abort";
    case checkpoint::signal:
      return found.signal == SIGTERM ? "at SIGTERM" : "at the crash";
    case checkpoint::page_fault:
      return "by a guard page";
    case checkpoint::watchpoint:
      return "by a hardware watchpoint";
    case checkpoint::poison_fault:
      break;
  }
  return "at the crash";
}

inline text describe_miss(watch_miss reason) {
  switch (reason) {
    case watch_miss::none:
      break;
    case watch_miss::no_pages:
      return "there were no guard pages left for this block";
    case watch_miss::no_permission:
      return "only a hardware watchpoint stops a write so near the end, and there is none: "
             "perf_event_open is not allowed here";
    case watch_miss::no_watchpoints:
      return "only a hardware watchpoint stops a write so near the end, and there is none: that "
             "needs x86-64 and Linux 5.13";
    case watch_miss::unseen:
      return "no watch saw the write: a device or the kernel may have made it, or the block had no "
             "watchpoint at that time";
  }
  return {};
}

/// The line that has started the transfer has also freed its buffer.
inline bool is_temporary_in_flight(const violation& it) {
  const auto line_of = [](const block_stack& stack) {
    for (const frame& one : stack.frames) {
      if (!one.source.empty()) return one.source;
    }
    return text{};
  };
  const text line = line_of(it.called);
  return it.kind == violation_kind::free_in_flight && !it.is_warning && !line.empty() &&
         same(line, line_of(it.freed));
}

/// Each step sees more than the run before it: a watch, then a watch among guard pages for all, and
/// then a checker. So no two runs name each other.
[[gnu::noinline]] inline void choose_next_step(arena& memory, violation& it,
                                               const job_command& job) {
  const bool is_damage = type_of(it.kind).is_damage;
  const bool is_thorough = job.settings.level == depth::thorough;
  const bool had_watch = !job.settings.watch.empty();
  const bool has_seen_all = it.was_watched || (had_watch && is_thorough);
  const bool is_in_pools_gap = it.is_in_pool && is_damage && it.call.name == nullptr;
  rerun_request wanted{};
  if (is_temporary_in_flight(it)) {
    it.next = advice(
        "the call was given a temporary copy, such as of a Fortran array section; pass an array "
        "that lives until the wait");
  } else if (it.kind == violation_kind::free_in_flight) {
    it.next = advice(it.is_warning
                         ? "free the window, or detach the buffer, first; until then MPI may still "
                           "use this memory"
                         : "wait for the request, or synchronise the window, before the buffer is "
                           "freed or resized");
  } else if (!is_in_pools_gap &&
             (it.call.name != nullptr || it.is_in_pool || is_at_access(it.when) ||
              it.is_under_checker || (it.alignment != 0 && has_seen_all && !is_damage))) {
    it.next =
        command(format(memory, "hookcheck explain {}", {id_of(it.kind)}), "says what to look for");
  } else if (is_in_pools_gap ||
             (it.alignment == 0 ? it.kind == violation_kind::invalid_free || is_thorough
                                : has_seen_all)) {
    it.next = rerun_under_checker(memory, job);
  } else if (it.alignment == 0) {
    wanted.is_thorough = true;
    it.next = rerun(memory, job, wanted, "puts guard pages around the blocks");
  } else {
    wanted.watch = it.watch = print_watch_id(memory, it.wanted_watch);
    wanted.is_thorough = had_watch;
    it.next = rerun(memory, job, wanted,
                    !is_damage                            ? "shows the block's whole stacks"
                    : it.when == checkpoint::poison_fault ? "stops at the read"
                                                          : "stops at the write");
  }
}

/// "MPI_Send of 1016 elements of 8 bytes, from offset 0"
inline text describe_call(arena& memory, const call_facts& call) {
  if (call.name == nullptr) return {};
  writer out{memory};
  out.add("{} of {} of {}, from offset {}",
          {call.name, counted(memory, call.count, "element"),
           counted(memory, call.type_size, "byte"), signed_number(memory, call.begin)});
  if (call.message != 0) out.add("; the message has {}", {counted(memory, call.message, "byte")});
  return out.result();
}

/// Fills in the words of a violation that the guard has made.
[[gnu::noinline]] inline void describe(arena& memory, violation& it, const job_command& job) {
  const written_value value = value_written(memory, it);
  const bool is_wider = !value.words.empty() && value.width > it.damage.count;
  it.written = is_wider ? value.width : it.damage.count;
  it.summary = type_of(it.kind).summarise(memory, it);
  it.damage_words = describe_damage(memory, it, value);
  it.call_words = describe_call(memory, it.call);
  it.circumstance = circumstance_of(memory, it);
  it.note =
      it.missed == watch_miss::none && it.damage.reaches_neighbour
          ? "the damage reaches from this block to its neighbour, and may have come from there"
          : describe_miss(it.missed);
  if (it.call.name != nullptr && it.allocated.frames.size() == 1 &&
      is_standard_library(it.allocated.frames[0]))
    it.note =
        "a block below 1 KiB has only its direct caller; with --keep-going it has its whole stack";
  choose_next_step(memory, it, job);
}

HOOKCHECK_DETAIL_COLD_END
