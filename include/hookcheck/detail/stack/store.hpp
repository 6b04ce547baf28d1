// Each distinct stack, kept once under a small number.
#pragma once

#include "../sys/arena.hpp"

HOOKCHECK_DETAIL_BEGIN

/// 0 stands for none.
using stack_id = std::uint32_t;

/// Return addresses, the innermost first.
struct return_addresses {
  static constexpr std::size_t most = 16;
  address at[most];
  std::size_t size;
};

struct stored_stack {
  return_addresses calls;
  stack_id id;
  stack_id next;  ///< in its hash chain
  // For the store's user, who counts something for each stack and for each group of them.
  int count;
  int group;
};

/// Valid while all zeros. It takes no lock, and never gives memory back.
class stack_store {
 public:
  static constexpr stack_id limit = 1 << 17;

  /// Null for a number that was never given out.
  stored_stack* find(stack_id id) const {
    stored_stack* chunk = id == 0 || id >= limit ? nullptr : load(chunks_[id / chunk_size]);
    return chunk == nullptr ? nullptr : chunk + id % chunk_size;
  }

  /// Null if there is no room. Two threads that add the same stack at once may each get a number.
  [[gnu::noinline]] const stored_stack* add(const return_addresses& calls) {
    address hash = 0;
    for (const address call : range<address>{calls.at, calls.size}) hash = hash * 1000003 + call;
    stack_id& head = heads_[hash % 4093];
    for (const stored_stack* each = find(load(head)); each != nullptr; each = find(each->next)) {
      if (each->calls.size == calls.size &&
          std::memcmp(each->calls.at, calls.at, calls.size * sizeof(address)) == 0)
        return each;
    }
    if (load(count_) + 1 >= limit) return nullptr;
    const stack_id id = __atomic_add_fetch(&count_, 1, __ATOMIC_RELAXED);
    if (id < limit) map_once(chunks_[id / chunk_size], chunk_size * sizeof(stored_stack));
    stored_stack* added = find(id);
    if (added == nullptr) return nullptr;
    added->calls = calls;
    added->id = id;
    stack_id first = load(head);
    do {
      added->next = first;
    } while (
        !__atomic_compare_exchange_n(&head, &first, id, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
    return added;
  }

 private:
  static constexpr std::size_t chunk_size = 512;

  stack_id count_;
  stored_stack* chunks_[limit / chunk_size];
  stack_id heads_[4093];
};

HOOKCHECK_DETAIL_END
