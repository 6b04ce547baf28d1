// Handing a violation to the program, or reporting it and ending the program.
#pragma once

#include <cstdlib>

#include "../../incident/render_violation.hpp"
#include "../../incident/violation.hpp"
#include "../../layers/printing_handlers.hpp"
#include "../../sys/stacks.hpp"
#include "tally.hpp"
#include "turn.hpp"
#include "violation.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// Whether the process is ending already, and in a way that is its own to choose.
inline bool is_ending(checkpoint when) {
  return when == checkpoint::mpi_abort || when == checkpoint::signal ||
         when == checkpoint::poison_fault;
}

[[noreturn]] inline void abort_for_violation(process_state& state) {
  store(state.has_aborted, true);
  // The crash handler sees to this by itself.
  if (load(state.takes_aborts) && load(state.signals->crash) == nullptr) {
    const struct sigaction alone = state.signals->behind(SIGABRT, action_of(SIGABRT));
    set_action(SIGABRT, &alone, nullptr);
  }
  silence_backtrace_printer(SIGABRT);
  std::abort();
}

/// Fills in the stack of the access, or of the call in which the guard has noticed. Returns whether
/// the program is within `exit`.
[[gnu::noinline]] inline bool capture_present(process_state& state, const evidence& found,
                                              raw_stack& into) {
  bool is_exiting = found.when == checkpoint::exit || load(state.is_exiting);
  if (found.found_at == 0) return is_exiting;
  std::size_t depth = 0;
  walk_any_stack(state, found.found_at, found.context, [&](address at) {
    if ((into.size != 0 || at == found.found_at) && into.size < return_addresses::most)
      into.at[into.size++] = at;
    is_exiting = is_exiting || state.exit_code.holds_call(at);
    return ++depth < 256;
  });
  if (into.size == 0) into.at[into.size++] = found.found_at;
  // A watchpoint traps behind the write, as a call returns behind itself.
  if (found.when == checkpoint::page_fault || found.when == checkpoint::poison_fault)
    into.interrupted = 1;
  return is_exiting;
}

/// Within `exit`, the program has done its work and has yet to write out its files. So it fails
/// only once that is done: see `fail_after_exit`.
inline void stop_program(process_state& state, const evidence& found, bool is_exiting) {
  if (!is_exiting || found.when == checkpoint::quick_exit || found.when == checkpoint::exec ||
      load(state.has_exited))
    abort_for_violation(state);
  store(state.tally.fails_at_end, true);
}

/// Returns the text, which is empty if there is no memory for it.
[[gnu::noinline]] inline text render_and_deliver(arena& memory, const process_state& state,
                                                 const evidence& found, const raw_stack& present,
                                                 resolver& names, bool delivers) {
  violation it{};
  incident failure{};
  failure.violated = &it;
  fill_violation(state, found, present, it);
  failure.host = read_host(memory);
  failure.host.rank = launcher_rank();
  read_command(memory, failure.job);
  read_run(failure.job);
  add_guard_to_job(state, failure.job);

  resolve(memory, it, names);
  describe(memory, it, failure.job);
  const bool is_error = delivers && !found.is_warning;
  with_violation_standing_by(state.output, is_error ? violation_text(memory, failure) : "",
                             is_error && state.output.json ? violation_json(memory, failure) : "",
                             [&] { names.find_lines(); });
  resolve(memory, it, names);
  describe(memory, it, failure.job);
  const text words = violation_text(memory, failure);
  if (delivers && found.is_warning && !memory.exhausted())
    deliver_note(memory, state.output, words);
  if (found.is_warning) return words;
  const text json = delivers && state.output.json ? violation_json(memory, failure) : "";
  if (memory.exhausted()) return {};
  if (delivers) deliver_violation(memory, state.output, words, json);
  return words;
}

/// A site is a return address, and may belong to the next line. The byte before it does not.
inline const void* call_before(address site) {
  return pointer_at<void>(site == 0 || closed_objects::holds(site) ? 0 : site - 1);
}

/// Returns only if the program is to go on. No lock may be held.
[[gnu::noinline]] inline void report(process_state& state, evidence found) {
  if (lent_field.in(found.it.seen) != 0 && found.call.name == nullptr)
    state.borrower->explain(found);
  remember_damage(state, found);
  if (is_ignored(state, found.kind)) return;
  if (!found.is_warning) store(state.tally.has_reported, true);
  const bool goes_on = state.keeps_going || found.is_warning;
  const errno_keeper keeper;
  const guard::violation_handler handler =
      is_ending(found.when) || found.is_warning ? nullptr : load(state.handler);
  const bool is_printed = handler == nullptr;
  arena memory;
  arena spare;
  message last_resort;
  text words;
  {
    report_turn turn{state};
    raw_stack present{};
    const bool is_exiting = capture_present(state, found, present);
    if (is_printed &&
        (goes_on ? !count_violation(state, found, present) : load(state.tally.fails_at_end)))
      return;
    if (is_printed && !found.is_warning) mark_failure();
    if (memory.allocate(1) == nullptr) spend_reserve(state);
    const auto tell = [&] {
      words = render_and_deliver(memory.exhausted() ? spare : memory, state, found, present,
                                 turn.names(), is_printed);
    };
    // The stack of a signal handler, a coroutine or a small thread may not do.
    state.under_memcheck || state.keeps_blocks_apart ? tell() : call_on_spare_stack(tell);
    if (words.empty()) {
      last_resort.add("hookcheck: error[{}]: in the block at {}; there is no memory to say more\n",
                      {id_of(found.kind), hex{found.it.user}});
      words = last_resort.result();
      if (is_printed) write_to_user_or_file(state.output, words);
    }
    // With the turn, so that the other threads of a loop add nothing.
    if (is_printed && !goes_on && !is_ending(found.when)) stop_program(state, found, is_exiting);
  }
  if (handler == nullptr) return;
  handler({found.kind, pointer_at<void>(found.it.user), found.it.size, found.it.alignment,
           found.offset, found.damage.count, call_before(site_of(state, found.it.stack())),
           call_before(found.freed_at), words.data()});
}

HOOKCHECK_DETAIL_COLD_GUARD_END
