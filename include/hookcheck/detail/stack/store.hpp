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
  // The rest is for the store's user.
  int count;  ///< of its blocks between closed zones
  int group;
  unsigned char maker;  ///< whose code it is, by each of two tests; 0 until that is asked
  unsigned char filling;
  std::size_t blocks;  ///< these two are 0 except during a census
  std::size_t bytes;
};

/// Libraries that have been closed. Another may come to the same place, so an address in one is
/// replaced by its number here and an offset. Valid while all zeros.
class closed_objects {
 public:
  /// What to add to an offset in the object. Call it on one thread at a time.
  address add(const char* path) {
    std::size_t index = 0;
    if (map_once(paths_, most * sizeof(long_path)) == nullptr) return mark | most << 40;
    while (index < count_ && std::strcmp(paths_[index], path) != 0) ++index;
    if (index == count_ && index < most) {
      std::strncpy(paths_[index], path, sizeof(long_path) - 1);
      store(count_, index + 1);
    }
    return mark | index << 40;
  }

  static bool holds(address code) { return code >> 56 == mark >> 56; }
  static address offset_of(address code) { return code & ((address{1} << 40) - 1); }

  /// Empty if there was no room for it.
  const char* path_of(address code) const {
    const std::size_t index = (code - mark) >> 40;
    return index < load(count_) ? paths_[index] : "";
  }

 private:
  using long_path = char[512];
  static constexpr address mark = address{0xc1} << 56;
  static constexpr std::size_t most = 512;

  long_path* paths_;
  std::size_t count_;
};

/// Valid while all zeros. It takes no lock, and never gives memory back.
class stack_store {
 public:
  static constexpr unsigned id_bits = 18;
  static constexpr stack_id limit = 1 << id_bits;

  /// Null for a number that was never given out.
  stored_stack* find(stack_id id) const {
    stored_stack* chunk = id == 0 || id >= limit ? nullptr : load(chunks_[id / chunk_size]);
    return chunk == nullptr ? nullptr : chunk + id % chunk_size;
  }

  /// Null if there is no room; half of it is kept for stacks of one call. Two threads that add the
  /// same stack at once may each get a number.
  [[gnu::noinline]] const stored_stack* add(range<address> calls) {
    address hash = 0;
    for (const address call : calls) hash = hash * 1000003 + call;
    stack_id& head = heads_[hash % 16381];
    for (const stored_stack* each = find(load(head)); each != nullptr; each = find(each->next)) {
      if (each->calls.size == calls.size() &&
          std::memcmp(each->calls.at, calls.begin(), calls.size() * sizeof(address)) == 0)
        return each;
    }
    if (load(count_) + 1 >= (calls.size() == 1 ? limit : limit / 2)) return nullptr;
    const stack_id id = __atomic_add_fetch(&count_, 1, __ATOMIC_RELAXED);
    if (id < limit) map_once(chunks_[id / chunk_size], chunk_size * sizeof(stored_stack));
    stored_stack* added = find(id);
    if (added == nullptr) return nullptr;
    for (const address call : calls) added->calls.at[added->calls.size++] = call;
    added->id = id;
    stack_id first = load(head);
    do {
      added->next = first;
    } while (
        !__atomic_compare_exchange_n(&head, &first, id, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
    return added;
  }

  /// Calls `visit(stored_stack&)` for each, also for those that are added meanwhile.
  template <class Visit>
  void for_each(Visit visit) {
    for (stack_id id = 1; id <= load(count_); ++id) {
      if (stored_stack* each = find(id)) visit(*each);
    }
  }

 private:
  static constexpr std::size_t chunk_size = 512;

  stack_id count_;
  stored_stack* chunks_[limit / chunk_size];
  stack_id heads_[16381];
};

HOOKCHECK_DETAIL_END
