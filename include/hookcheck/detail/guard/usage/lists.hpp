// When the guard lists who holds the memory: as `--usage` asks, and when the program dies after an
// allocation has failed.
#pragma once

#include "../../incident/render_usage.hpp"
#include "../blocks/counts.hpp"
#include "../report/report.hpp"
#include "../watch/signals.hpp"
#include "census.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

inline constexpr long first_usage_mark = 256L << 20;

/// Those places that have at least `least_bytes`.
inline memory_list list_of(arena& memory, const process_state& state, const census& all,
                           std::size_t least_bytes) {
  memory_list made{all.blocks, all.bytes, {}, 0, {}};
  for (const place_total& each : range<place_total>{all.places, all.count}) {
    if (each.bytes >= least_bytes)
      made.places.push(memory, {each.blocks, each.bytes, {calls_of(state, each.stack), {}}});
  }
  return made;
}

inline void resolve(arena& memory, const process_state& state, memory_list& all, resolver& names) {
  detail::resolve(memory, all.refused, &state.closed, names);
  for (memory_place& each : all.places)
    detail::resolve(memory, each.allocated, &state.closed, names);
}

/// `refused` is null unless an allocation has failed.
[[gnu::noinline]] inline void print_usage(process_state& state, const census& held, text moment,
                                          const failed_request* refused) {
  const errno_keeper keeper;
  report_turn turn{state};
  if (refused != nullptr) spend_reserve(state);
  const auto tell = [&] {
    arena memory;
    memory_list all = list_of(memory, state, held, held.bytes / 100);
    if (refused != nullptr) {
      all.refused_size = refused->size;
      all.refused.raw = calls_of(state, refused->stack);
    }
    host_facts host = read_host(memory);
    host.rank = launcher_rank();
    // A healthy job pays for this list, and libc's debug file takes longer to read than all else.
    resolver names{false};
    resolve(memory, state, all, names);
    with_violation_standing_by(state.output,
                               state.output.json ? "" : usage_text(memory, all, moment, host), "",
                               [&] { names.find_lines(); });
    resolve(memory, state, all, names);
    const text words = usage_text(memory, all, moment, host);
    if (!memory.exhausted()) return deliver_note(memory, state.output, words);
    message{}
        .add(
            "hookcheck: note[usage]: the program held {} bytes {}; there is no memory to say "
            "more\n",
            {held.bytes, moment})
        .print();
  };
  state.under_memcheck || state.keeps_blocks_apart ? tell() : call_on_spare_stack(tell);
}

[[gnu::noinline]] inline void list_usage(process_state& state, text moment) {
  census held{};
  if (const stop_the_world pause{state, attempts_per_second}; pause.holds()) {
    held = count_live_blocks(state);
  } else {
    return message{}
        .add(
            "hookcheck: note: process {} cannot list its memory {}, since another thread keeps the "
            "guard locked\n",
            {process_id(), moment})
        .print(state);
  }
  print_usage(state, held, moment, nullptr);
}

/// The kernel's OOM killer leaves no time for a last list.
[[gnu::noinline]] inline void list_usage_if_doubled(thread_record& mine, address site) {
  process_state& state = *mine.process;
  long mark = load(state.next_usage_mark);
  const long live = load(state.live_bytes);
  if (live < mark || load(mine.is_in_allocator) || is_unwinders_call(site)) return;
  long next = mark;
  while (next <= live) next *= 2;
  if (__atomic_compare_exchange_n(&state.next_usage_mark, &mark, next, false, __ATOMIC_ACQ_REL,
                                  __ATOMIC_ACQUIRE))
    list_usage(state, "so far");
}

/// The shell and the tools that a job script runs have the option too, and are not meant by it.
inline void list_usage_at_end(process_state& state, checkpoint when) {
  constexpr std::size_t little = std::size_t{16} << 20;
  const bool is_helper =
      !is_first_of_job(state) && (state.is_program_packaged || process_id() != state.first_process);
  if (is_helper && usage_of(state).live_bytes < little) return;
  list_usage(state, when == checkpoint::signal      ? "at SIGTERM"
                    : when == checkpoint::mpi_abort ? "at MPI_Abort"
                                                    : "at exit");
}

/// It says nothing yet, since the program may only be probing for memory.
[[gnu::noinline]] inline void note_failed_request(process_state& state, std::size_t size,
                                                  stack_id stack) {
  {
    const stop_the_world pause{state, attempts_per_second};
    if (!pause.holds()) return;
    failed_request& last = state.failure;
    const std::size_t live = usage_of(state).live_bytes;
    // A program that probes may fail very often.
    if (larger(live, last.held.bytes) - smaller(live, last.held.bytes) > live / 64)
      last.held = count_live_blocks(state);
    last.size = size;
    last.stack = stack;
    store(last.is_pending, true);
  }
  hear_of_fatal_signals(state);
}

/// For a process that dies, or exits with an error.
[[gnu::noinline]] inline void list_failed_request(process_state& state) {
  if (process_id() != load(state.process) || load(state.has_aborted) ||
      !__atomic_exchange_n(&state.failure.is_pending, false, __ATOMIC_ACQ_REL))
    return;
  print_usage(state, state.failure.held, "when an allocation failed", &state.failure);
}

HOOKCHECK_DETAIL_COLD_GUARD_END
