// For each way by which memory leaves: getting a buffer, and then new pages at the same address.
// Only the way's own call goes by the process's routes. Nothing is given back in the end, so that
// no later buffer meets a stale registration.
#pragma once

#include "../layers/known.hpp"
#include "../model/ways.hpp"
#include "../sys/mappings.hpp"
#include "../sys/pages.hpp"
#include "../sys/shared_segments.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

struct renewal {
  char* buffer;  ///< null if there is none
  text failure;  ///< empty if it has new pages at the old address
};

inline constexpr text address_lost = "the address did not come back";
inline constexpr text pages_kept = "the allocator kept the pages";
inline constexpr text call_failed = "the call failed";

/// What the program would call. `can_take_ways_out` has made sure that there is such a route.
template <class Function>
Function* usual_call(const snapshot& process, entry_id entry) {
  return pointer_at<Function>(first_hop(*usual_route(process, entry)).target);
}

inline char* allocate_block(const snapshot& process, std::size_t size) {
  return usual_call<char*(std::size_t)>(process, malloc_entry)(size);
}

inline void free_block(const snapshot& process, char* block) {
  usual_call<void(char*)>(process, free_entry)(block);
}

/// Calls `mallopt` or `malloc_trim`, if glibc's heap serves `malloc`.
inline bool tune_glibc(const snapshot& process, const char* name, int first, int second = 0) {
  const object* heap = final_hop(*usual_route(process, malloc_entry)).owner;
  const address function =
      find_address((layer_of(heap).is_glibcs_heap ? heap : process.libc)->image, name);
  if (function == 0 || !glibc_heap_serves(process)) return false;
  pointer_at<int(long, long)>(function)(first, second);
  return true;
}

/// From that size on glibc maps each block by itself. It also stops raising the size as it goes.
inline bool map_blocks_from(const snapshot& process, int size) {
  constexpr int mmap_threshold = -3;
  return tune_glibc(process, "mallopt", mmap_threshold, size);
}

inline constexpr int small_threshold = 128 << 10;
inline constexpr int large_threshold = 32 << 20;

// For a leak checker to find.
inline char* volatile kept_blocks[512];
inline std::size_t kept_count;

/// The first block that `suits`, or else the last one. Those before it have filled the heap's gaps.
template <class Suits>
char* allocate_until(const snapshot& process, std::size_t size, Suits suits) {
  for (int left = 32;; --left) {
    char* block = allocate_block(process, size);
    kept_blocks[kept_count++ % 512] = block;
    if (left == 0 || block == nullptr || suits(address_of(block))) return block;
  }
}

inline void free_and_give_back(const snapshot& process, char* block) {
  free_block(process, block);
  for (const object& each : process.objects) {
    const auto give_back = extras_of(each.kind).give_back;
    if (give_back != nullptr && is_live(process, each)) give_back(each);
  }
}

/// An allocator may start each large block at another place within its first page. So the buffer
/// lies a page inside its block, behind the block's address.
inline char* large_block(const snapshot& process, std::size_t size) {
  const bool is_glibc = map_blocks_from(process, small_threshold);
  const auto is_mapped = [&](address block) { return !is_glibc || block > program_break(); };
  const std::size_t whole = size + 2 * page_size();
  // A freed block joins its free neighbours, and only the next one is sure to start where they do.
  free_and_give_back(process, allocate_until(process, whole, is_mapped));
  char* block = allocate_until(process, whole, is_mapped);
  if (block == nullptr) return nullptr;
  std::memcpy(block + page_size() - sizeof block, &block, sizeof block);
  return block + page_size();
}

inline renewal renew_by_free(const snapshot& process, char* old, std::size_t size) {
  char* block = nullptr;
  std::memcpy(&block, old - sizeof block, sizeof block);
  const address begin = address_of(old);
  free_and_give_back(process, block);
  const bool was_kept = is_resident(begin + size / 2);
  const auto covers = [&](address again) { return begin - again <= 2 * page_size(); };
  block = allocate_until(process, size + 2 * page_size(), covers);
  if (!covers(address_of(block))) return {block, address_lost};
  return {block + (begin - address_of(block)), was_kept ? pages_kept : ""};
}

/// With `glibc.malloc.hugetlb=1` the heap shrinks by whole huge pages, so up to one of them stays
/// at the start of a freed block. The buffer lies that far inside its block.
inline std::size_t trimming_step() {
  arena memory;
  text size = read_file(memory, "/sys/kernel/mm/transparent_hugepage/hpage_pmd_size");
  const std::uint64_t bytes = take_number(size);
  return bytes <= large_threshold / 2 ? static_cast<std::size_t>(bytes) : 0;
}

/// A block at the top of the heap, over gaps that take what MPI allocates while it is in use.
inline char* top_block(const snapshot& process, std::size_t size) {
  const std::size_t step = trimming_step();
  map_blocks_from(process, large_threshold);
  char* gaps[16];
  for (char*& gap : gaps) gap = allocate_block(process, small_threshold);
  char* block = allocate_until(process, step + size, [&](address begin) {
    return begin > address_of(gaps[15]) && program_break() - (begin + step + size) < step + size;
  });
  for (std::size_t index = 0; index < 16; index += 2) free_block(process, gaps[index]);
  map_blocks_from(process, small_threshold);
  return block == nullptr ? nullptr : block + step;
}

inline renewal renew_by_trimming(const snapshot& process, char* old, std::size_t size) {
  const address middle = address_of(old) + size / 2;
  const bool was_below_break = middle < program_break();
  const std::size_t step = trimming_step();
  free_block(process, old - step);
  tune_glibc(process, "malloc_trim", 0);
  const bool trimmed = was_below_break && program_break() < middle;
  map_blocks_from(process, large_threshold);
  char* again = allocate_block(process, step + size);
  if (again != nullptr) again += step;
  map_blocks_from(process, small_threshold);
  return {again, !trimmed       ? "the block was not at the top of the heap"
                 : again == old ? ""
                                : address_lost};
}

inline char* move_break(const snapshot& process, std::intptr_t bytes) {
  void* before = usual_call<void*(std::intptr_t)>(process, sbrk_entry)(bytes);
  return before == MAP_FAILED ? nullptr : static_cast<char*>(before);
}

inline char* raised_break(const snapshot& process, std::size_t size) {
  return move_break(process, static_cast<std::intptr_t>(size));
}

inline renewal renew_by_sbrk(const snapshot& process, char* old, std::size_t size) {
  if (program_break() != address_of(old) + size)
    return {old, "the heap has grown above the buffer"};
  if (move_break(process, -static_cast<std::intptr_t>(size)) == nullptr) return {old, call_failed};
  char* again = raised_break(process, size);
  return {again, again == old ? "" : address_lost};
}

inline char* new_mapping(const snapshot& /*process*/, std::size_t size) {
  return static_cast<char*>(map_pages(size));
}

/// The first `kept` bytes are still mapped.
inline renewal map_again(char* old, std::size_t size, bool is_gone, std::size_t kept = 0) {
  if (!is_gone) return {old, call_failed};
  return map_pages_at(old + kept, size - kept) ? renewal{old, ""} : renewal{nullptr, address_lost};
}

inline renewal renew_by_munmap(const snapshot& process, char* old, std::size_t size) {
  return map_again(old, size,
                   usual_call<int(char*, std::size_t)>(process, munmap_entry)(old, size) == 0);
}

inline renewal renew_by_madvise(const snapshot& process, char* old, std::size_t size) {
  auto* advise = usual_call<int(char*, std::size_t, int)>(process, madvise_entry);
  return {old, advise(old, size, MADV_DONTNEED) == 0 ? "" : call_failed};
}

using remap_call = char*(char*, std::size_t, std::size_t, int, ...);

inline renewal renew_by_mremap(const snapshot& process, char* old, std::size_t size) {
  auto* remap = usual_call<remap_call>(process, mremap_entry);
  return map_again(old, size, remap(old, size, page_size(), 0, nullptr) == old, page_size());
}

inline renewal renew_by_mmap(const snapshot& process, char* old, std::size_t size) {
  auto* map =
      usual_call<char*(char*, std::size_t, int, int, int, std::int64_t)>(process, mmap_entry);
  constexpr int flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS;
  return map(old, size, PROT_READ | PROT_WRITE, flags, -1, 0) == old
             ? renewal{old, ""}
             : renewal{nullptr, call_failed};
}

inline char* new_segment(const snapshot& process, std::size_t size) {
  return static_cast<char*>(
      map_segment(size, usual_call<void*(int, const void*, int)>(process, shmat_entry)));
}

inline renewal renew_by_shmdt(const snapshot& process, char* old, std::size_t size) {
  return map_again(old, size, usual_call<int(char*)>(process, shmdt_entry)(old) == 0);
}

inline renewal renew_by_moving_onto(const snapshot& process, char* old, std::size_t size) {
  auto* remap = usual_call<remap_call>(process, mremap_entry);
  char* other = new_mapping(process, size);
  return other != nullptr && remap(other, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, old) == old
             ? renewal{old, ""}
             : renewal{nullptr, call_failed};
}

inline renewal renew_by_system_call(const snapshot& /*process*/, char* old, std::size_t size) {
  unmap_pages(old, size);
  return map_again(old, size, true);
}

/// Only a program that moves the break by itself is harmed by what follows.
inline bool can_move_break(const snapshot& process) {
  for (const object* caller : usual_route(process, sbrk_entry)->callers) {
    if (can_give_up(*caller, *usual_route(process, sbrk_entry), listener{})) return true;
  }
  return false;
}

/// A hook that drops the fifth argument would have the pages moved to some other address.
inline bool can_move_onto(const snapshot& process) {
  const object* end = final_hop(*usual_route(process, mremap_entry)).owner;
  for (const defect& known : layer_of(end).defects) {
    if (known.entry == mremap_entry && end->version.oldest < known.fixed_in) return false;
  }
  return end == process.libc || layer_of(end).never_chains;
}

struct way_out {
  const char* name;
  entry_id calls[2];  ///< as in a `transfer`
  char* (*get)(const snapshot&, std::size_t size);
  renewal (*renew)(const snapshot&, char* old, std::size_t size);
  bool (*exists_in)(const snapshot&) = nullptr;
  bool is_gap = false;
};

/// glibc no longer trims its heap once someone else has moved the break. The gaps come last, since
/// they spoil healthy caches too.
inline constexpr way_out ways_out[] = {
    {"free", {munmap_entry, madvise_entry}, large_block, renew_by_free},
    {"heap trimming", {sbrk_entry}, top_block, renew_by_trimming, glibc_heap_serves},
    {"sbrk", {sbrk_entry}, raised_break, renew_by_sbrk, can_move_break},
    {"munmap", {munmap_entry}, new_mapping, renew_by_munmap},
    {"madvise", {madvise_entry}, new_mapping, renew_by_madvise},
    {"mremap", {mremap_entry}, new_mapping, renew_by_mremap},
    {"mmap", {mmap_entry}, new_mapping, renew_by_mmap},
    {"shmdt", {shmdt_entry}, new_segment, renew_by_shmdt},
    {"mremap onto a buffer",
     {mremap_entry},
     new_mapping,
     renew_by_moving_onto,
     can_move_onto,
     true},
    {"a raw munmap system call", {}, new_mapping, renew_by_system_call, nullptr, true},
};

inline bool is_on_heap(const way_out& way) {
  return way.get != new_mapping && way.get != new_segment;
}

/// Whether the calls of all ways are known, and safe to make.
inline bool can_take_ways_out(const snapshot& process) {
  for (const entry_id entry : {malloc_entry, free_entry, sbrk_entry, munmap_entry, madvise_entry,
                               mremap_entry, mmap_entry, shmat_entry, shmdt_entry}) {
    const route* way = usual_route(process, entry);
    if (way == nullptr || !is_callable(*way)) return false;
  }
  return !any_route_dangles(process);
}

HOOKCHECK_DETAIL_COLD_END
