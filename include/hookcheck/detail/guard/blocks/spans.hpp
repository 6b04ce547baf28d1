// Making and ending a span: its descriptor, its place in the page map, and plain memory for it.
#pragma once

#include "../../sys/program_pages.hpp"
#include "../locks.hpp"
#include "annotations.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

/// Marks the calls that may run a hook on `mmap` or `munmap`. If that hook allocates or frees, the
/// guard must not map or unmap on its behalf, or the two would call each other without end.
class reentrancy_guard : pinned {
 public:
  explicit reentrancy_guard(thread_record& mine)
      : mine_(mine), is_nested_(load(mine.is_in_allocator)) {
    store(mine.is_in_allocator, true);
  }
  ~reentrancy_guard() { store(mine_.is_in_allocator, is_nested_); }

  bool is_nested() const { return is_nested_; }

 private:
  thread_record& mine_;
  bool is_nested_;
};

/// At exit a tracer's destructor may run between the program's `free` and ours, and some then take
/// none of their earlier blocks. So from then on memory goes back to it at once, or never.
inline bool is_too_late(const process_state& state) {
  return !state.over_glibc && load(state.tally.is_swept);
}

/// Zeroed memory for the guard's own use, or 0. The pool's lock must be held.
[[gnu::noinline]] inline address cut_from_pool(span_pool& pool, std::size_t size) {
  size = round_up(size, 64);
  if (pool.unused_end - pool.unused_begin < size) {
    // The mappings grow, so that there are few of them.
    const std::size_t more = larger(std::size_t{256} << 10, round_up(pool.mapped / 8, least_array));
    const address added = address_of(map_fenced(more));
    if (added == 0) return 0;
    pool.mapped += more;
    pool.unused_begin = added;
    pool.unused_end = added + more;
  }
  return (pool.unused_begin += size) - size;
}

inline std::size_t descriptor_size(std::size_t slots) {
  return sizeof(span) + (slots + (slots + 63) / 64) * sizeof(word);
}

/// Publishes a span like `shape`, with unused records. Null if memory is exhausted.
[[gnu::noinline]] inline span* add_span(process_state& state, const span& shape) {
  span_pool& pool = state.pool;
  const std::size_t size = descriptor_size(shape.slots);
  const list_guard held{state, pool.lock};
  span*& unused = pool.unused[shape.size_class];
  if (unused == nullptr) {
    unused = pointer_at<span>(cut_from_pool(pool, size));
    if (unused == nullptr) return nullptr;
    ++pool.unused_counts[shape.size_class];
  } else {
    std::memset(unused->records(), 0, size - sizeof(span));
  }
  span& added = *unused;
  span* const next_unused = added.in_process.next;
  added = shape;
  added.in_process.next = next_unused;
  if (!state.spans.add(added)) return nullptr;
  unused = next_unused;
  --pool.unused_counts[shape.size_class];
  link(pool.all, added, &span::in_process);
  return &added;
}

/// Its memory is the caller's to give back, afterwards.
[[gnu::noinline]] inline void remove_span(process_state& state, span& it) {
  span_pool& pool = state.pool;
  const list_guard held{state, pool.lock};
  state.spans.remove(it);
  unlink(pool.all, it, &span::in_process);
  if (it.store != backing::slab) {
    block& kept = pool.last_forgotten[pool.forgotten++ % 64] = block_in(it, 0);
    kept.user = ~kept.user;  // no pointer, for a leak checker
  }
  const address records = round_up(address_of(it.records()), page_size());
  const address end = (address_of(&it) + descriptor_size(it.slots)) & ~(page_size() - 1);
  if (++pool.unused_counts[it.size_class] > 64 && records < end)
    clear_pages(records, end - records);
  it.begin = it.end = it.slots = 0;
  it.in_process.next = pool.unused[it.size_class];
  pool.unused[it.size_class] = &it;
}

/// Memcheck would describe a block within a block of `malloc` as the outer one, with the wrong size
/// and no free stack. So under it spans are plain mappings.
inline address take_memory(const process_state& state, std::size_t size, bool zeroed) {
  if (!state.under_memcheck)
    return address_of(zeroed ? state.underlying.calloc(1, size) : state.underlying.malloc(size));
  const address pages = map_visibly(size);
  if (pages != 0) annotate::mark_inaccessible(pointer_at<void>(pages), size);
  return pages;
}

/// No lock may be held: the allocator's hooks may allocate.
inline void return_memory(const process_state& state, address begin, address end) {
  if (state.under_memcheck) return unmap_visibly(begin, end - begin);
  state.underlying.free(pointer_at<void>(begin));
}

inline void dissolve(process_state& state, span& it) {
  const address begin = it.begin;
  const address end = it.end;
  remove_span(state, it);
  return_memory(state, begin, end);
}

/// The descriptor for a block that is to be alone.
inline span span_for_one(backing store) {
  span shape{};
  shape.store = store;
  shape.size_class = class_count;
  shape.slots = 1;
  return shape;
}

HOOKCHECK_DETAIL_GUARD_END
