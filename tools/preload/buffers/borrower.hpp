// What the guard asks about a block that MPI has been lent, and the end of a loan.
#pragma once

#include <hookcheck/detail/guard/startup.hpp>

#include "loans.hpp"

HOOKCHECK_DETAIL_BEGIN
namespace buffers {

using guarded::evidence;
using guarded::process_state;

inline loan_table* loans = nullptr;

/// A child of `fork` has its parent's loans, and no MPI.
inline long borrowing_process = 0;

inline process_state& guard() { return *load(guarded::anchor); }
inline bool is_borrowing_process() { return load(guard().process) == borrowing_process; }

struct loans_locked : guarded::lock_guard {
  loans_locked() : lock_guard(guard(), loans->lock) {}
};

/// A call that completes requests, while it runs.
struct open_completion {
  std::uint64_t last_serial;  ///< before it
  address frame;
};

inline thread_local open_completion this_completion;

/// An error handler may leave such a call by an exception, and what it had completed is not known.
inline void abandon(open_completion& left) {
  if (left.last_serial > load(loans->last_doubtful)) store(loans->last_doubtful, left.last_serial);
  left = {};
}

/// A loan without a handle is of a call that has not returned, and perhaps never will.
inline bool is_surely_in_flight(const loan& it) {
  return it.is_active && it.by_handle.from != nullptr && it.serial > load(loans->last_doubtful) &&
         !(it.ends_with_epoch && it.serial <= loans->last_epoch_ends[it.target]);
}

inline evidence evidence_about(const loan& it, violation_kind kind, checkpoint when) {
  evidence found;
  found.kind = kind;
  found.it = guarded::unknown_block(is_key_in_pool(it.user) ? ~it.user : it.user);
  if (is_key_in_pool(it.user)) found.it.store = guarded::backing::pool;
  found.it.size = it.size;
  found.it.alignment = it.alignment;
  found.it.seen = it.seen;
  found.offset = it.call.begin;
  found.call = it.call;
  found.called_stack = it.called_at;
  found.when = when;
  return found;
}

/// The program is giving the block up. Reports that if a transfer or a window has it.
inline guarded::loan_status take_back(const guarded::block& it, release_call claimed,
                                      checkpoint when, address site) {
  if (!is_borrowing_process()) return guarded::loan_status::none;
  {
    const loans_locked held;
    if (!loans->has_loan_of(key_of(it))) return guarded::loan_status::none;
  }
  abandon(this_completion);
  guarded::thread_record* mine = guarded::record_of(guard(), guarded::own_slot());
  const stack_id freed_at = mine == nullptr ? 0 : guarded::stack_at(*mine, site);
  evidence found;
  {
    const loans_locked held;
    loans->for_block(key_of(it), [&](loan& each) {
      each.is_freed = true;
      each.freed_at = freed_at;
      if (!is_surely_in_flight(each)) return loans->part_from_block(each);
      const bool is_warning = each.kind == loan_kind::window;
      if (is_warning && found.call.name != nullptr) return;
      found = evidence_about(each, violation_kind::free_in_flight, when);
      found.is_warning = is_warning;
    });
  }
  if (found.call.name == nullptr) return guarded::loan_status::idle;
  found.claimed = claimed;
  found.found_at = site;
  found.freed_at = site;
  guarded::report(guard(), found);
  return guarded::loan_status::in_flight;
}

/// A program that goes on must get neither poison in its message, nor its message in another block.
/// False if MPI has finished meanwhile.
inline bool keep_block(const guarded::block& it) {
  const loans_locked held;
  loans->for_block(it.user, [](loan& each) { each.keeps_block = true; });
  const bool is_kept = loans->has_loan_of(it.user);
  if (is_kept) guarded::change_state(it, guarded::block_state::freed_reported);
  return is_kept;
}

/// An overflow of a block that a roomy receive has is that receive's doing.
inline void explain(evidence& found) {
  if (found.kind != violation_kind::overflow || !is_borrowing_process()) return;
  const loans_locked held;
  loans->for_block(key_of(found.it), [&](loan& each) {
    if (!each.awaits_size()) return;
    found.call = each.call;
    found.called_stack = each.called_at;
  });
}

/// For when MPI has failed, or is about to end the process: a message that did not fit may be why.
[[gnu::noinline, gnu::cold]] inline void check_roomy_receives(checkpoint when, int signal) {
  if (load(loans->roomy_count) == 0 || !is_borrowing_process()) return;
  evidence found;
  {
    const guarded::stop_the_world pause{guard(), guarded::attempts_per_second};
    const loans_locked held;
    const guarded::private_access access;
    loans->for_all([&](const loan& each) {
      if (!each.awaits_size() || found.it.user != 0) return;
      if (is_key_in_pool(each.user)) {
        if (const guarded::declared_pool* pool = guarded::pool_around(guard(), ~each.user))
          guarded::find_damage_around(*pool, ~each.user, ~each.user + each.size, found);
        return;
      }
      const guarded::block it = guarded::block_near(guard(), each.user);
      if (it.state() == guarded::block_state::live && !guarded::has_whole_tail(it))
        found = guarded::diagnose(guard(), it);
    });
  }
  found.when = when;
  found.signal = signal;
  if (found.it.user != 0) guarded::report(guard(), found);
}

inline constexpr guarded::borrower_calls borrower{
    take_back, keep_block, explain,
    [](int signal) { check_roomy_receives(checkpoint::signal, signal); }};

/// Ends loans under the lock, and afterwards gives back the blocks that they have kept.
class loan_ender : pinned {
 public:
  ~loan_ender() {
    for (const address user : kept_) {
      const guarded::block it = guarded::block_near(guard(), user);
      if (it.cell != nullptr) guarded::skip_quarantine(guard(), it);
    }
  }

  /// A persistent request's loan stays unless it is `for_good`.
  void end(loan& it, bool for_good) {
    it.is_active = false;
    if (it.is_freed) part(it);
    if (for_good || it.kind != loan_kind::persistent) loans->remove(it);
  }

 private:
  [[gnu::noinline]] void part(loan& it) {
    loans->part_from_block(it);
    if (it.keeps_block && !loans->has_loan_of(it.user)) kept_.push(memory_, it.user);
    it.keeps_block = false;
  }

  arena memory_;
  list<address> kept_;
};

}  // namespace buffers
HOOKCHECK_DETAIL_END
