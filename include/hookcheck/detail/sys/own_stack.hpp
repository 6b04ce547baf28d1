// Telling a thread's own stack from that of a coroutine or a signal handler.
#pragma once

#include "pages.hpp"
#include "readable.hpp"
#include "threads.hpp"

HOOKCHECK_DETAIL_BEGIN

/// The part of one thread's stack that it is known to have. Valid while all zeros.
class own_stack {
 public:
  bool is_known_to_hold(address here) const { return here - low_ < top_ - low_; }
  address top() const { return top_; }

  /// The first thread's stack has unmapped memory below it. That of any other has a guard page
  /// there, and glibc keeps the thread's descriptor above it.
  [[gnu::noinline]] bool holds(address here) {
    const address page = here & ~(page_size() - 1);
    const address first_top = &stack_end == nullptr ? 0 : address_of(stack_end);
    if (here < first_top && is_all_mapped(page, first_top - page)) {
      *this = {page, first_top, true};
      return true;
    }
    if (top_ == 0 && !is_main_thread()) {
      top_ = static_cast<address>(::pthread_self());
      low_ = top_ & ~(page_size() - 1);
    }
    while (!is_whole_ && low_ > page) {
      is_whole_ = !can_read_byte(low_ - page_size());
      if (!is_whole_) low_ -= page_size();
    }
    return is_known_to_hold(here);
  }

  own_stack() = default;

 private:
  own_stack(address low, address top, bool is_whole) : low_(low), top_(top), is_whole_(is_whole) {}

  address low_;
  address top_;
  bool is_whole_;  ///< no page below `low_` is to be tried
};

HOOKCHECK_DETAIL_END
