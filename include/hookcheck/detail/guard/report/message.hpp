// Text in a fixed buffer, which comes out when neither the heap nor the kernel gives memory.
#pragma once

#include "../state.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// What does not fit is dropped.
class message : pinned {
 public:
  [[gnu::noinline]] message& add(const char* pattern, pieces values = {}) {
    out_.add(pattern, values);
    return *this;
  }

  /// A zero follows it.
  text result() const { return out_.result(); }

  [[gnu::noinline]] void print() const {
    const errno_keeper keeper;
    write_error(result());
  }

  /// For what a user who reads only `HOOKCHECK_OUTPUT` must know too.
  [[gnu::noinline]] void print(const process_state& state) const {
    const errno_keeper keeper;
    arena memory;
    deliver_note(memory, state.output, result());
  }

 private:
  char letters_[512] = {};
  writer out_{letters_, sizeof letters_};
};

/// Whether this is the process that `run` has started, or else the one that has made the state.
inline bool is_first_of_job(const process_state& state) {
  text first = variable_at_start(run_process_variable);
  return process_id() ==
         (first.empty() ? state.first_process : static_cast<long>(take_number(first)));
}

HOOKCHECK_DETAIL_COLD_GUARD_END
