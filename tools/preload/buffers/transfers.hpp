// The calls that take a buffer: each is checked before MPI sees it, and its blocks are noted as
// lent.
#pragma once

#include "bounds.hpp"
#include "completions.hpp"

HOOKCHECK_DETAIL_BEGIN
namespace buffers {

inline loan_kind kind_of_loan(const wrapped_call& call) {
  if (call.is_persistent) return loan_kind::persistent;
  if (call['Q'] != 0 || call['F'] != 0) return loan_kind::request;
  if (call['z'] != 0 || call.does == role::attach) return loan_kind::window;
  return call['w'] != 0 ? loan_kind::one_sided : loan_kind::none;
}

/// One such call.
class buffer_call : pinned {
 public:
  buffer_call(const wrapped_call& call, arguments& given, guarded::thread_record& mine,
              address site)
      : call_(call), given_(given), mine_(mine), site_(site), kind_(kind_of_loan(call)) {}

  int run(recent_shapes& shapes) {
    const auto visit = [this](const buffer_piece& piece) { check(piece); };
    piece_finder<decltype(visit)>{call_, given_, shapes, visit}.run();
    if (loans_ == nullptr) return call_mpi(call_, given_);
    if (kind_ == loan_kind::none) return receive_roomily();
    const int result = call_mpi(call_, given_);
    result == 0 ? give_handle() : drop_loans();
    return result;
  }

 private:
  /// What is held against a buffer: the guard's blocks, or those that a program has cut from a
  /// pool.
  enum class level : unsigned char { heap, pool };

  /// A window is often made of a whole pool, or of a large part of it.
  void check(const buffer_piece& piece) {
    if (guarded::has_pools(guard()) && kind_ != loan_kind::window &&
        !check_closely(piece, level::pool))
      return;
    guarded::span* const home = guard().spans.find(piece.begin());
    if (home == nullptr) {
      if (guard().spans.find(piece.end() - 1) != nullptr) check_closely(piece, level::heap);
      return;
    }
    const std::size_t slot = guarded::slot_near(*home, piece.begin());
    const block it = guarded::read_block(*home, slot, load(home->records()[slot]));
    if (!is_live_at(it, piece.begin()) || piece.end() > it.end()) {
      check_closely(piece, level::heap);
    } else if (kind_ != loan_kind::none) {
      lend(it, piece, any_size);
    }
  }

  static block block_near(const buffer_piece& piece, address where, level among) {
    if (among == level::heap) return guarded::block_near(guard(), where);
    const guarded::list_guard held{guard(), guard().pool.lock};
    return guarded::piece_near(guard(), where, piece.begin(), piece.end());
  }

  /// Returns whether it is sound, whatever the message is.
  [[gnu::noinline]] bool check_closely(const buffer_piece& given, level among) {
    buffer_piece piece = given;
    if (piece.type.handle != 0) piece.type = ask_for_shape(piece.type.handle);
    const judgement made = piece.type.size == 0
                               ? judgement{}
                               : judge_closely(piece, block_near(piece, piece.begin(), among),
                                               block_near(piece, piece.end() - 1, among));
    if (made.verdict != judgement::sound && !piece.is_dense() &&
        may_overstate_extent(piece.type.handle))
      return true;
    if (made.verdict == judgement::roomy) {
      guarded::hear_of_fatal_signals(guard());
      guarded::ensure_rear_canary(made.it);
      lend(made.it, piece, made.room);
    } else if (made.verdict != judgement::sound) {
      report_piece(made, piece);
    }
    if (made.verdict != judgement::sound) return false;
    for (const block& each : {made.it, made.second}) {
      if (each.user != 0 && kind_ != loan_kind::none) lend(each, piece, any_size);
    }
    return true;
  }

  call_facts facts_of(const block& it, const buffer_piece& piece) const {
    return {call_.name,
            static_cast<std::uint64_t>(piece.count),
            static_cast<std::uint64_t>(piece.type.size),
            static_cast<std::ptrdiff_t>(piece.begin() - it.user),
            static_cast<std::ptrdiff_t>(piece.end() - it.user),
            0};
  }

  [[gnu::noinline, gnu::cold]] void report_piece(const judgement& made, const buffer_piece& piece) {
    evidence found = guarded::evidence_of(
        made.verdict == judgement::overflow    ? violation_kind::overflow
        : made.verdict == judgement::underflow ? violation_kind::underflow
                                               : violation_kind::use_after_free,
        made.it,
        made.verdict == judgement::overflow ? guarded::larger(made.it.end(), piece.begin())
                                            : piece.begin());
    if (made.verdict == judgement::freed) {
      const guarded::stop_the_world pause{guard()};
      made.it.store == guarded::backing::pool ? guarded::add_free_of_piece(guard(), found)
                                              : guarded::add_free(guard(), found);
    }
    found.call = facts_of(made.it, piece);
    found.when = checkpoint::mpi_call;
    report_call(found, site_);
  }

  /// The loan is made now, since MPI may overrun the block before it returns.
  void lend(const block& it, const buffer_piece& piece, std::uint64_t room) {
    if (loans_ != nullptr && loans_->user == key_of(it) && room == any_size) return;
    if (stack_ == 0) stack_ = guarded::stack_at(mine_, site_);
    if (guarded::lent_field.in(it.seen) == 0)
      __atomic_fetch_or(it.cell, guarded::lent_field.mask(), __ATOMIC_RELEASE);
    const loans_locked held;
    loan* added = loans->add(key_of(it));
    if (added == nullptr) return;
    added->kind = kind_ == loan_kind::none ? loan_kind::request : kind_;
    added->is_active = kind_ != loan_kind::persistent;
    added->ends_with_epoch = kind_ == loan_kind::request && call_['w'] != 0;
    added->target = kind_ == loan_kind::one_sided ? given_.integer(call_['p'])
                    : added->ends_with_epoch      ? epoch_index_of(given_.handle(call_['w']))
                                                  : 0;
    added->called_at = stack_;
    added->call = facts_of(it, piece);
    added->size = it.size;
    added->alignment = it.alignment;
    added->seen = it.seen;
    added->room = room;
    if (room != any_size) store(loans->roomy_count, loans->roomy_count + 1);
    added->by_handle.next = loans_;
    loans_ = added;
  }

  address handle() const {
    if (call_['Q'] != 0) return handle_in(given_.word(call_['Q']), 0);
    if (call_['F'] != 0) return given_.word(call_['F']);
    const address window = window_of(call_, given_);
    return kind_ == loan_kind::window ? memory_handle_of(window) : window;
  }

  /// A loan that is just like the block's last one adds nothing, and a long epoch may have
  /// millions.
  void give_handle() {
    const address given = handle();
    const loans_locked held;
    while (loan* each = loans_) {
      loans_ = each->by_handle.next;
      loan* const last = each->by_block.next;
      if (last != nullptr && last->by_handle.from != nullptr && last->user == each->user &&
          last->handle == given && last->target == each->target && last->is_active &&
          each->room == any_size && kind_ != loan_kind::window && !each->is_freed) {
        loans->renew(*last);
        loans->remove(*each);
      } else {
        loans->set_handle(*each, given);
      }
    }
  }

  void drop_loans() {
    loan_ender ender;
    const loans_locked held;
    while (loan* each = loans_) {
      loans_ = each->by_handle.next;
      ender.end(*each, true);
    }
  }

  /// For a blocking receive whose count exceeds its block. Where no other thread can take the
  /// message meanwhile, its size is asked for before it comes.
  [[gnu::noinline]] int receive_roomily() {
    address own_status[8] = {};
    address& status = given_.word(call_['=']);
    if (status == mpi.no_status) status = address_of(own_status);
    const loan waiting = *loans_;
    const auto is_reported = [&](checkpoint when) {
      const std::uint64_t size = message_size(status);
      if (size > waiting.room) report_call(evidence_of_long_message(waiting, size, when), site_);
      return size > waiting.room;
    };
    int threads = mpi.many_threads;
    const bool is_named = call_.is_plain_receive && mpi.thread_level(&threads) &&
                          threads != mpi.many_threads &&
                          mpi.probe(given_.integer(call_['p']), given_.integer(call_['-']),
                                    given_.handle(call_['c']), status) &&
                          is_reported(checkpoint::mpi_call);
    const int result = call_mpi(call_, given_);
    if (result != 0) check_roomy_receives(checkpoint::mpi_completion, 0);
    if (result == 0 && !is_named) is_reported(checkpoint::mpi_completion);
    drop_loans();
    return result;
  }

  const wrapped_call& call_;
  arguments& given_;
  guarded::thread_record& mine_;
  address site_;
  loan_kind kind_;
  stack_id stack_ = 0;
  loan* loans_ = nullptr;
};

}  // namespace buffers
HOOKCHECK_DETAIL_END
