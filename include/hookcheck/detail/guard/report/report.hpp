// Handing a violation to the program, or printing it and ending the program.
#pragma once

#include <cstdlib>
#include <new>

#include "../../layers/printing_handlers.hpp"
#include "../../self_check/destination.hpp"
#include "../../sys/error_mark.hpp"
#include "render.hpp"
#include "tally.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// One report at a time. A thread that has waited for longer than a symboliser may take goes on.
class report_turn : pinned {
 public:
  explicit report_turn(process_state& state)
      : lock_(state.report_lock), holds_(wait_for(state, lock_, 100000)) {}
  ~report_turn() {
    if (holds_) lock_.unlock();
  }

  frame_names& names() {
    alignas(frame_names) static unsigned char storage[sizeof(frame_names)];
    static frame_names* kept = nullptr;
    if (!holds_) return own_;
    if (kept == nullptr || kept->exhausted()) kept = new (storage) frame_names;
    return *kept;
  }

 private:
  spin_lock& lock_;
  bool holds_;
  frame_names own_;
};

inline void publish(arena& memory, const violation_account& account, text words) {
  write_error(words);
  const options asked = read_variables(memory);
  if (asked.json) deliver(memory, asked, violation_json(memory, account));
  if (!is_privileged()) mark_error(variable_at_start(error_mark_variable).data());
}

/// Whether the process is ending already, and in a way that is its own to choose.
inline bool is_ending(checkpoint when) {
  return when == checkpoint::mpi_abort || when == checkpoint::signal ||
         when == checkpoint::poison_fault;
}

inline bool is_ignored(const process_state& state, violation_kind kind) {
  return (state.ignored >> static_cast<unsigned>(kind) & 1) != 0;
}

/// A site is a return address, and may belong to the next line. The byte before it does not.
inline const void* call_before(address site) { return pointer_at<void>(site == 0 ? 0 : site - 1); }

/// Returns only if the program is to go on. No lock may be held.
[[gnu::noinline]] inline void report(process_state& state, const evidence& found) {
  if (is_ignored(state, found.kind)) return;
  const errno_keeper keeper;
  captured_stack present{};
  if (found.found_at != 0) capture_safely(state, found.found_at, present);
  const guard::violation_handler handler = is_ending(found.when) ? nullptr : load(state.handler);
  const bool goes_on = state.keeps_going;
  if (handler == nullptr && goes_on && !count_violation(state, found, present.calls)) return;

  arena memory;
  if (memory.allocate(1) == nullptr) spend_reserve(state);
  arena spare;
  arena& room = memory.exhausted() ? spare : memory;
  message last_resort;
  last_resort.add("hookcheck: error[{}]: in the block at {}; there is no memory to say more\n",
                  {id_of(found.kind), hex{found.it.user}});
  text words;
  address site = 0;
  {
    report_turn turn{state};
    const violation_account account = account_of(room, state, found, present.calls, turn.names());
    site = account.site;
    words = violation_text(room, account);
    if (room.exhausted()) words = last_resort.result();
    if (handler == nullptr) publish(room, account, words);
    if (handler == nullptr && !goes_on && !is_ending(found.when)) {
      store(state.has_aborted, true);
      silence_backtrace_printer(SIGABRT);
      std::abort();  // with the turn, so that the other threads of a loop add nothing
    }
  }
  if (handler == nullptr) return;
  handler({found.kind, pointer_at<void>(found.it.user), found.it.size, found.it.alignment,
           found.offset, found.damaged, call_before(site), call_before(found.freed_at),
           words.data()});
}

HOOKCHECK_DETAIL_COLD_GUARD_END
