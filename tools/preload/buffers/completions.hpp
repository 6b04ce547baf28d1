// The calls after which MPI has a buffer no more, or has it again.
#pragma once

#include "borrower.hpp"
#include "library.hpp"

HOOKCHECK_DETAIL_BEGIN
namespace buffers {

inline int call_mpi(const wrapped_call& call, const arguments& given) {
  using any_call = int(address, address, address, address, address, address, address, address,
                       address, address, address, address, address);
  const address* words = given.words;
  return pointer_at<any_call>(call.original)(words[0], words[1], words[2], words[3], words[4],
                                             words[5], words[6], words[7], words[8], words[9],
                                             words[10], words[11], words[12]);
}

/// A window's memory and its transfers are in different chains.
inline address memory_handle_of(address window) { return ~window; }

/// In a program that goes on, the transfer itself is not to be reported again.
[[gnu::noinline, gnu::cold]] inline void report_call(evidence found, address site) {
  found.found_at = site;
  const guarded::block it = guarded::block_near(guard(), found.it.user);
  if (found.kind != violation_kind::use_after_free && it.user == found.it.user &&
      it.state() == guarded::block_state::live)
    guarded::mark_reported(it);
  guarded::report(guard(), found);
}

inline evidence evidence_of_long_message(const loan& it, std::uint64_t size, checkpoint when) {
  evidence found = evidence_about(it, violation_kind::overflow, when);
  found.call.message = size;
  // Where the type has holes, the call's own end is all that is known.
  if (it.room == it.size - guarded::smaller(it.size, static_cast<std::size_t>(it.call.begin)))
    found.call.end = it.call.begin + static_cast<std::ptrdiff_t>(size);
  found.offset = static_cast<std::ptrdiff_t>(it.size);
  return found;
}

/// MPICH 4.0 gives `MPI_Isendrecv` the status of an earlier receive, so the canary must agree.
inline bool may_have_stale_status(const loan& it) {
  const guarded::block now = guarded::block_near(guard(), it.user);
  return starts_with(it.call.name, "MPI_Isendrecv") && now.state() == guarded::block_state::live &&
         guarded::has_whole_tail(now);
}

/// Room for a few words here, and for more on the underlying heap. `begin` is null if there is
/// none.
class scratch : pinned {
 public:
  explicit scratch(std::size_t size)
      : begin_(size <= sizeof near_ ? near_
                                    : static_cast<address*>(guard().underlying.malloc(size))) {}
  ~scratch() {
    if (begin_ != near_) guard().underlying.free(begin_);
  }

  address* begin() { return begin_; }

 private:
  address near_[32];  // NOLINT(cppcoreguidelines-pro-type-member-init): it is written first
  address* begin_;
};

/// One call that may complete some of its requests.
class completion : pinned {
 public:
  completion(const wrapped_call& call, arguments& given, std::size_t count, address site)
      : call_(call), given_(given), count_(count), site_(site), handles_(count * sizeof(address)) {}

  int run() {
    // The call overwrites the handles, and another thread may be given them at once.
    const std::uint64_t last_serial = load(loans->last_serial);
    address* const handles = handles_.begin();
    if (handles == nullptr) return forget_all();
    for (std::size_t index = 0; index < count_; ++index) handles[index] = handle_at(index);
    const bool needs_statuses = call_['='] != 0 && load(loans->roomy_count) != 0;
    const bool lends_statuses = needs_statuses && given_.word(call_['=']) == mpi.no_status;
    scratch statuses{lends_statuses ? count_ * mpi.status_size : 0};
    if (lends_statuses && statuses.begin() != nullptr)
      given_.word(call_['=']) = address_of(statuses.begin());
    open_completion& open = this_completion;
    if (open.frame != 0 && open.frame <= address_of(this)) abandon(open);
    const open_completion outer = open;
    open = {last_serial, address_of(this)};
    const int result = call_mpi(call_, given_);
    open = outer;
    if (result != 0) check_roomy_receives(checkpoint::mpi_completion, 0);
    const bool has_statuses =
        needs_statuses && result == 0 && given_.word(call_['=']) != mpi.no_status;
    end_completed(result == 0, last_serial, has_statuses ? given_.word(call_['=']) : 0);
    return result;
  }

 private:
  address handle_at(std::size_t index) const {
    if (call_['Q'] != 0) return handle_in(given_.word(call_['Q']), index);
    return call_['F'] != 0 ? given_.word(call_['F']) : given_.handle(call_['H']);
  }

  int output(char letter, std::size_t index = 0) const {
    return pointer_at<const int>(given_.word(call_[letter]))[index];
  }

  /// With no memory to tell which are done, none may be thought pending.
  [[gnu::noinline, gnu::cold]] int forget_all() {
    {
      loan_ender ender;
      const loans_locked held;
      for (std::size_t index = 0; index < count_; ++index)
        loans->for_handle(handle_at(index), [&](loan& each) { ender.end(each, false); });
    }
    return call_mpi(call_, given_);
  }

  /// After an error it is not known which are done, so all are taken to be.
  void end_completed(bool has_succeeded, std::uint64_t last_serial, address statuses) {
    if (has_succeeded && call_['f'] != 0 && output('f') == 0) return;
    const char list = !has_succeeded ? '\0' : call_['i'] != 0 ? 'i' : call_['I'] != 0 ? 'I' : '\0';
    const int done = list == 'i' ? 1 : list == 'I' ? output('m') : static_cast<int>(count_);
    const loan* too_short = nullptr;
    loan copy;  // NOLINT(cppcoreguidelines-pro-type-member-init): it is written first
    std::uint64_t size = 0;
    {
      loan_ender ender;
      const loans_locked held;
      for (std::size_t turn = 0; static_cast<int>(turn) < done; ++turn) {
        const std::size_t index =
            list == '\0' ? turn : static_cast<std::size_t>(output(list, turn));
        if (index >= count_) continue;  // MPI_UNDEFINED
        // Small sends that are over at once all get one handle, so this ends all its loans.
        loans->for_handle(handles_.begin()[index], [&](loan& each) {
          if (each.serial > last_serial) return;
          if (statuses != 0 && each.awaits_size() && too_short == nullptr &&
              (size = message_size(statuses + turn * mpi.status_size)) > each.room)
            too_short = &(copy = each);
          ender.end(each, call_.does == role::forget);
        });
      }
    }
    if (too_short != nullptr && !may_have_stale_status(*too_short))
      report_call(evidence_of_long_message(*too_short, size, checkpoint::mpi_completion), site_);
  }

  const wrapped_call& call_;
  arguments& given_;
  std::size_t count_;
  address site_;
  scratch handles_;
};

inline std::size_t request_count(const wrapped_call& call, const arguments& given) {
  if (call['Q'] != 0 && given.word(call['Q']) == 0) return 0;
  const int count = call['n'] == 0 ? 1 : given.integer(call['n']);
  return count < 0 ? 0 : static_cast<std::size_t>(count);
}

inline int complete(const wrapped_call& call, arguments& given, address site) {
  const std::size_t count = load(loans->count) == 0 ? 0 : request_count(call, given);
  return count == 0 ? call_mpi(call, given) : completion{call, given, count, site}.run();
}

/// From now on it is this call that has the buffers of those persistent requests.
inline int start(const wrapped_call& call, const arguments& given, address site, stack_id stack) {
  const address requests = given.word(call['Q']);
  const std::size_t count = request_count(call, given);
  scratch before{count * sizeof(address)};
  if (before.begin() == nullptr) return call_mpi(call, given);
  evidence found;
  {
    const loans_locked held;
    for (std::size_t index = 0; index < count; ++index) {
      loans->for_handle(before.begin()[index] = handle_in(requests, index), [&](loan& each) {
        each.is_active = !each.is_freed;
        each.call.name = call.name;
        each.called_at = stack;
        loans->renew(each);
        if (!each.is_freed) return;
        found = evidence_about(each, violation_kind::use_after_free, checkpoint::mpi_call);
        found.freed_stack = each.freed_at;
      });
    }
  }
  if (found.call.name != nullptr) report_call(found, site);
  const int result = call_mpi(call, given);
  // Open MPI replaces a request whose last buffered send is still under way.
  for (std::size_t index = 0; index < count; ++index) {
    const address now = handle_in(requests, index);
    if (now == before.begin()[index]) continue;
    const loans_locked held;
    loans->for_handle(before.begin()[index], [&](loan& each) { loans->set_handle(each, now); });
  }
  return result;
}

/// It is 0 for the calls that attach and detach the buffer for buffered sends.
inline address window_of(const wrapped_call& call, const arguments& given) {
  if (call['w'] != 0) return given.handle(call['w']);
  return call['W'] != 0 && given.word(call['W']) != 0 ? handle_in(given.word(call['W']), 0) : 0;
}

/// It comes before the call, since an attribute's callback may free the memory within it.
inline void end_hold_on_memory(const wrapped_call& call, const arguments& given) {
  loan_ender ender;
  const loans_locked held;
  loans->for_handle(memory_handle_of(window_of(call, given)), [&](loan& each) {
    const address base = each.user + static_cast<address>(each.call.begin);
    if (call['b'] == 0 || base == given.word(call['b'])) ender.end(each, true);
  });
}

/// For the calls that end some of a window's transfers.
inline int end_one_sided(const wrapped_call& call, const arguments& given) {
  const address window = window_of(call, given);
  const std::uint64_t last_serial = load(loans->last_serial);
  const int result = call_mpi(call, given);
  if (load(loans->count) == 0) return result;
  loan_ender ender;
  const loans_locked held;
  std::uint64_t& epoch_end = loans->last_epoch_ends[epoch_index_of(window)];
  epoch_end = guarded::larger(epoch_end, last_serial);
  loans->for_handle(window, [&](loan& each) {
    if (each.serial <= last_serial && (call['p'] == 0 || each.target == given.integer(call['p'])))
      ender.end(each, true);
  });
  return result;
}

inline bool is_world_running() {
  int has_started = 0;
  int has_finished = 0;
  return mpi.has_started(&has_started) && mpi.has_finished(&has_finished) &&
         has_started > has_finished;
}

/// Requests that are left behind at the end have their buffers no more.
inline int finalise(const wrapped_call& call, const arguments& given) {
  const bool is_of_session = call['-'] != 0;
  if (is_of_session && is_world_running()) return call_mpi(call, given);
  check_roomy_receives(checkpoint::mpi_completion, 0);
  loan_ender ender;
  {
    const loans_locked held;
    loans->for_all([&](loan& each) {
      if (each.by_handle.from != nullptr) ender.end(each, true);
    });
  }
  return call_mpi(call, given);
}

}  // namespace buffers
HOOKCHECK_DETAIL_END
