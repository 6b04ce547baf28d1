// Which blocks MPI has been lent, and under which handle. A loan is found from either in constant
// time.
#pragma once

#include <hookcheck/detail/guard/locks.hpp>

HOOKCHECK_DETAIL_BEGIN
namespace buffers {

enum class loan_kind : unsigned char {
  none,
  request,     ///< also for a blocking call, and for a file's split collective
  persistent,  ///< it outlives the completion of its request
  one_sided,   ///< until its window is synchronised
  window,      ///< the memory of one, or the buffer that is attached for buffered sends
};

struct loan;

struct loan_link {
  loan* next;
  loan** from;  ///< null while it is in no chain
};

inline constexpr std::uint64_t any_size = ~std::uint64_t{0};

/// A block of a pool may begin where the block does that holds the pool.
inline address key_of(const guarded::block& it) {
  return it.store == guarded::backing::pool ? ~it.user : it.user;
}

inline bool is_key_in_pool(address key) { return key >> 63 != 0; }

struct loan {
  loan_link by_handle;  ///< until it has a handle, `next` joins the loans of one call
  loan_link by_block;
  address handle;
  std::uint64_t serial;
  loan_kind kind;
  bool is_active;
  bool ends_with_epoch;  ///< a one-sided transfer with a request
  bool is_freed;
  bool keeps_block;    ///< which is freed, and goes back only when MPI is done with it
  int target;          ///< a rank; or the index of its window's epoch, if it `ends_with_epoch`
  std::uint64_t room;  ///< the longest message that fits
  stack_id called_at;
  stack_id freed_at;
  call_facts call;
  // Of the block.
  address user;  ///< as `key_of` gives it
  std::size_t size;
  std::size_t alignment;
  guarded::record seen;

  bool awaits_size() const { return is_active && room != any_size; }
};

inline int epoch_index_of(address window) {
  return static_cast<int>(window * guarded::scatter >> 56);
}

/// Valid while all zeros. `lock` must be held for all of it.
class loan_table {
 public:
  spin_lock lock;
  std::uint64_t last_serial;
  std::uint64_t
      last_epoch_ends[256];     ///< the serial numbers at which windows were last synchronised
  std::uint64_t last_doubtful;  ///< any loan up to this one may have ended unseen
  std::size_t count;
  std::size_t roomy_count;

  /// A loan of that block, without a handle. The caller fills in what it is for. Null if memory is
  /// exhausted.
  loan* add(address user) {
    if (unused_ == nullptr && !add_chunk()) return nullptr;
    loan* const added = unused_;
    unused_ = added->by_handle.next;
    added->by_handle = {};
    added->serial = 0;
    added->is_freed = added->keeps_block = false;
    added->user = user;
    link(by_block_[bucket_of(user)], *added, &loan::by_block);
    store(count, count + 1);
    return added;
  }

  void renew(loan& it) { store(last_serial, it.serial = last_serial + 1); }

  void set_handle(loan& it, address handle) {
    unlink(it, &loan::by_handle);
    it.handle = handle;
    renew(it);
    link(by_handle_[bucket_of(handle)], it, &loan::by_handle);
  }

  void part_from_block(loan& it) { unlink(it, &loan::by_block); }

  void remove(loan& it) {
    unlink(it, &loan::by_block);
    unlink(it, &loan::by_handle);
    if (it.room != any_size) store(roomy_count, roomy_count - 1);
    it.kind = loan_kind::none;
    it.by_handle.next = unused_;
    unused_ = &it;
    store(count, count - 1);
  }

  // Each of these calls `visit(loan&)`, which may remove that loan.

  template <class Visit>
  void for_handle(address handle, Visit visit) {
    for (loan *each = by_handle_[bucket_of(handle)], *next = nullptr; each != nullptr;
         each = next) {
      next = each->by_handle.next;
      if (each->handle == handle) visit(*each);
    }
  }

  template <class Visit>
  void for_block(address user, Visit visit) {
    for (loan *each = by_block_[bucket_of(user)], *next = nullptr; each != nullptr; each = next) {
      next = each->by_block.next;
      if (each->user == user) visit(*each);
    }
  }

  template <class Visit>
  void for_all(Visit visit) {
    for (chunk* each = chunks_; each != nullptr; each = each->next) {
      for (loan& one : each->loans) {
        if (one.kind != loan_kind::none) visit(one);
      }
    }
  }

  bool has_loan_of(address user) const {
    const loan* each = by_block_[bucket_of(user)];
    while (each != nullptr && each->user != user) each = each->by_block.next;
    return each != nullptr;
  }

 private:
  static constexpr unsigned bucket_bits = 17;

  struct chunk {
    chunk* next;
    loan loans[1600];
  };

  static std::size_t bucket_of(address key) { return key * guarded::scatter >> (64 - bucket_bits); }

  static void link(loan*& head, loan& it, loan_link loan::*chain) {
    it.*chain = {head, &head};
    if (head != nullptr) (head->*chain).from = &(it.*chain).next;
    head = &it;
  }

  static void unlink(loan& it, loan_link loan::*chain) {
    const loan_link around = it.*chain;
    if (around.from == nullptr) return;
    *around.from = around.next;
    if (around.next != nullptr) (around.next->*chain).from = around.from;
    it.*chain = {};
  }

  [[gnu::noinline]] bool add_chunk() {
    auto* added = static_cast<chunk*>(map_fenced(sizeof(chunk)));
    if (added == nullptr) return false;
    added->next = chunks_;
    chunks_ = added;
    for (loan& each : added->loans) {
      each.by_handle.next = unused_;
      unused_ = &each;
    }
    return true;
  }

  loan* unused_;
  chunk* chunks_;
  loan* by_handle_[std::size_t{1} << bucket_bits];
  loan* by_block_[std::size_t{1} << bucket_bits];
};

}  // namespace buffers
HOOKCHECK_DETAIL_END
