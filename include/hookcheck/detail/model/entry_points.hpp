// The functions whose routes are traced, and how each is called. A layer may bring more.
#pragma once

#include "../arch/native.hpp"
#include "../sys/elf.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Blocks may pass between any two entry points of one family, and never between families.
enum class family : unsigned char {
  c,
  scalar_new,
  array_new,
  aligned_new,
  aligned_array_new,
  mapping,
  device,
  marker  ///< its import helps to recognise a layer, and it has no route
};

enum trait : unsigned {
  allocates = 1U << 0,  ///< takes a size, and hands out a block of a heap
  frees = 1U << 1,
  resizes = 1U << 2,
  measures = 1U << 3,
  sized = 1U << 4,       ///< it frees, and is told the size
  with_count = 1U << 5,  ///< a count comes before the size
  aligned = 1U << 6,     ///< takes an alignment: before the size in C, and behind it in C++
  nothrow = 1U << 7,
  by_pointer = 1U << 8,  ///< the block comes through the first argument
  page_aligned = 1U << 9,
  plainest = 1U << 10,  ///< of its family and direction
  libc_alias = 1U << 11,
  allocates_on_device = 1U << 12,
  frees_on_device = 1U << 13,
};

struct entry_point {
  symbol_name symbol;
  family member_of;
  unsigned traits = 0;
  const char* label = nullptr;  ///< how people know it, if not by its symbol
  const char* group = nullptr;  ///< the heading in a report, if not that of its family
};

// clang-format off
inline constexpr entry_point common_entry_points[] = {
    {"malloc", family::c, allocates | plainest},
    {"free", family::c, frees | plainest},
    {"calloc", family::c, allocates | with_count},
    {"realloc", family::c, allocates | resizes},
    {"reallocarray", family::c, allocates | resizes | with_count},
    {"posix_memalign", family::c, allocates | aligned | by_pointer},
    {"aligned_alloc", family::c, allocates | aligned},
    {"memalign", family::c, allocates | aligned},
    {"valloc", family::c, allocates | page_aligned},
    {"pvalloc", family::c, allocates | page_aligned},
    {"malloc_usable_size", family::c, measures},
    {"free_sized", family::c, frees | sized},
    {"free_aligned_sized", family::c, frees | sized | aligned},
    {"__libc_malloc", family::c, libc_alias | allocates},
    {"__libc_free", family::c, libc_alias | frees},
    {"__libc_calloc", family::c, libc_alias | allocates | with_count},
    {"__libc_realloc", family::c, libc_alias | allocates | resizes},
    {"__libc_memalign", family::c, libc_alias | allocates | aligned},
    {"__libc_valloc", family::c, libc_alias | allocates | page_aligned},
    {"__libc_pvalloc", family::c, libc_alias | allocates | page_aligned},
    {"cfree", family::c, libc_alias | frees},

    {"_Znw" HOOKCHECK_DETAIL_SIZE_T, family::scalar_new, allocates | plainest, "operator new"},
    {"_ZdlPv", family::scalar_new, frees | plainest, "operator delete"},
    {"_Znw" HOOKCHECK_DETAIL_SIZE_T "RKSt9nothrow_t", family::scalar_new, allocates | nothrow, "operator new(nothrow)"},
    {"_ZdlPv" HOOKCHECK_DETAIL_SIZE_T, family::scalar_new, frees | sized, "operator delete(sized)"},
    {"_ZdlPvRKSt9nothrow_t", family::scalar_new, frees | nothrow, "operator delete(nothrow)"},

    {"_Zna" HOOKCHECK_DETAIL_SIZE_T, family::array_new, allocates | plainest, "operator new[]"},
    {"_ZdaPv", family::array_new, frees | plainest, "operator delete[]"},
    {"_Zna" HOOKCHECK_DETAIL_SIZE_T "RKSt9nothrow_t", family::array_new, allocates | nothrow, "operator new[](nothrow)"},
    {"_ZdaPv" HOOKCHECK_DETAIL_SIZE_T, family::array_new, frees | sized, "operator delete[](sized)"},
    {"_ZdaPvRKSt9nothrow_t", family::array_new, frees | nothrow, "operator delete[](nothrow)"},

    {"_Znw" HOOKCHECK_DETAIL_SIZE_T "St11align_val_t", family::aligned_new, allocates | aligned | plainest, "operator new(aligned)"},
    {"_ZdlPvSt11align_val_t", family::aligned_new, frees | aligned | plainest, "operator delete(aligned)"},
    {"_Znw" HOOKCHECK_DETAIL_SIZE_T "St11align_val_tRKSt9nothrow_t", family::aligned_new, allocates | aligned | nothrow, "operator new(aligned,nothrow)"},
    {"_ZdlPv" HOOKCHECK_DETAIL_SIZE_T "St11align_val_t", family::aligned_new, frees | sized | aligned, "operator delete(sized,aligned)"},
    {"_ZdlPvSt11align_val_tRKSt9nothrow_t", family::aligned_new, frees | aligned | nothrow, "operator delete(aligned,nothrow)"},

    {"_Zna" HOOKCHECK_DETAIL_SIZE_T "St11align_val_t", family::aligned_array_new, allocates | aligned | plainest, "operator new[](aligned)"},
    {"_ZdaPvSt11align_val_t", family::aligned_array_new, frees | aligned | plainest, "operator delete[](aligned)"},
    {"_Zna" HOOKCHECK_DETAIL_SIZE_T "St11align_val_tRKSt9nothrow_t", family::aligned_array_new, allocates | aligned | nothrow, "operator new[](aligned,nothrow)"},
    {"_ZdaPv" HOOKCHECK_DETAIL_SIZE_T "St11align_val_t", family::aligned_array_new, frees | sized | aligned, "operator delete[](sized,aligned)"},
    {"_ZdaPvSt11align_val_tRKSt9nothrow_t", family::aligned_array_new, frees | aligned | nothrow, "operator delete[](aligned,nothrow)"},

    {"mmap", family::mapping}, {"mmap64", family::mapping}, {"munmap", family::mapping},
    {"mremap", family::mapping}, {"madvise", family::mapping}, {"shmat", family::mapping},
    {"shmdt", family::mapping}, {"brk", family::mapping}, {"sbrk", family::mapping},

    {"dlsym", family::marker}, {"dlvsym", family::marker},
};
// clang-format on

/// A row of that table or of a layer's, or null.
using entry_id = const entry_point*;

constexpr entry_id common_entry(symbol_name name) {
  for (const entry_point& entry : common_entry_points) {
    if (entry.symbol.hash == name.hash) return &entry;
  }
  return nullptr;
}

inline constexpr entry_id malloc_entry = common_entry("malloc");
inline constexpr entry_id free_entry = common_entry("free");
inline constexpr entry_id realloc_entry = common_entry("realloc");
inline constexpr entry_id reallocarray_entry = common_entry("reallocarray");
inline constexpr entry_id posix_memalign_entry = common_entry("posix_memalign");
inline constexpr entry_id aligned_alloc_entry = common_entry("aligned_alloc");
inline constexpr entry_id memalign_entry = common_entry("memalign");

inline constexpr entry_id munmap_entry = common_entry("munmap");
inline constexpr entry_id mremap_entry = common_entry("mremap");
inline constexpr entry_id madvise_entry = common_entry("madvise");
inline constexpr entry_id mmap_entry = common_entry("mmap");
inline constexpr entry_id mmap64_entry = common_entry("mmap64");
inline constexpr entry_id shmat_entry = common_entry("shmat");
inline constexpr entry_id shmdt_entry = common_entry("shmdt");
inline constexpr entry_id brk_entry = common_entry("brk");
inline constexpr entry_id sbrk_entry = common_entry("sbrk");

/// Whether `entry` has any of `traits`.
constexpr bool has(entry_id entry, unsigned traits) { return (entry->traits & traits) != 0; }
constexpr family family_of(entry_id entry) { return entry->member_of; }
constexpr bool takes_blocks(entry_id entry) { return has(entry, frees | resizes | measures); }
constexpr bool uses_heap(entry_id entry) { return has(entry, allocates) || takes_blocks(entry); }
constexpr bool is_operator(entry_id entry) {
  return uses_heap(entry) && family_of(entry) != family::c;
}

constexpr bool is_sized_free(entry_id entry) { return has(entry, sized) && !is_operator(entry); }

/// `direction` is `allocates` or `frees`, and `wanted` is a family that has a heap.
constexpr entry_id plainest_of(family wanted, trait direction) {
  entry_id entry = common_entry_points;
  while (family_of(entry) != wanted || !has(entry, plainest) || !has(entry, direction)) ++entry;
  return entry;
}

inline text label_of(entry_id entry) {
  return entry->label != nullptr ? entry->label : entry->symbol.spelling;
}

inline text group_of(entry_id entry) {
  if (entry->group != nullptr) return entry->group;
  if (has(entry, libc_alias)) return "the __libc_ names";
  if (family_of(entry) == family::c) return "the malloc family";
  return uses_heap(entry) ? "new/delete" : "the mapping calls";
}

HOOKCHECK_DETAIL_PLAIN_END
