// The functions whose routes are traced, and how each is called.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../sys/elf.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Blocks may pass between any two entry points of one family, and never between families.
enum class family : unsigned char {
  c,
  scalar_new,
  array_new,
  aligned_new,
  aligned_array_new,
  mapping,
  cuda_runtime,
  cuda_driver,
};

enum class signature : unsigned char {
  // These hand out a block.
  size,
  size_nothrow,
  count_size,
  page_aligned,
  alignment_size,
  result_alignment_size,
  size_alignment,
  size_alignment_nothrow,
  // These take one and hand out another.
  block_size,
  block_count_size,
  // These take one. A release is also given a size, an alignment or a tag, as its name says.
  release,
  release_size,
  release_nothrow,
  release_alignment,
  release_size_alignment,
  release_alignment_nothrow,
  measure,
  // Never called as part of a heap.
  other,
  device_allocation,
};

struct entry_point {
  symbol_name symbol;
  family kin;
  signature call;
  const char* label = nullptr;  ///< how people know it, if not by its symbol
};

#if __SIZEOF_SIZE_T__ == 8
#define HOOKCHECK_SIZE_T "m"
#else
#define HOOKCHECK_SIZE_T "j"
#endif
#define HOOKCHECK_ALIGN_T "St11align_val_t"
#define HOOKCHECK_NOTHROW_T "RKSt9nothrow_t"

// Within a family, the plainest allocation and the plainest release come first.
// clang-format off
inline constexpr entry_point entry_points[] = {
    {"malloc", family::c, signature::size},
    {"free", family::c, signature::release},
    {"calloc", family::c, signature::count_size},
    {"realloc", family::c, signature::block_size},
    {"reallocarray", family::c, signature::block_count_size},
    {"posix_memalign", family::c, signature::result_alignment_size},
    {"aligned_alloc", family::c, signature::alignment_size},
    {"memalign", family::c, signature::alignment_size},
    {"valloc", family::c, signature::page_aligned},
    {"pvalloc", family::c, signature::page_aligned},
    {"malloc_usable_size", family::c, signature::measure},
    {"__libc_malloc", family::c, signature::size},
    {"__libc_free", family::c, signature::release},
    {"__libc_calloc", family::c, signature::count_size},
    {"__libc_realloc", family::c, signature::block_size},
    {"__libc_memalign", family::c, signature::alignment_size},
    {"__libc_valloc", family::c, signature::page_aligned},
    {"__libc_pvalloc", family::c, signature::page_aligned},

    {"_Znw" HOOKCHECK_SIZE_T, family::scalar_new, signature::size, "operator new"},
    {"_ZdlPv", family::scalar_new, signature::release, "operator delete"},
    {"_Znw" HOOKCHECK_SIZE_T HOOKCHECK_NOTHROW_T, family::scalar_new, signature::size_nothrow, "operator new(nothrow)"},
    {"_ZdlPv" HOOKCHECK_SIZE_T, family::scalar_new, signature::release_size, "operator delete(sized)"},
    {"_ZdlPv" HOOKCHECK_NOTHROW_T, family::scalar_new, signature::release_nothrow, "operator delete(nothrow)"},

    {"_Zna" HOOKCHECK_SIZE_T, family::array_new, signature::size, "operator new[]"},
    {"_ZdaPv", family::array_new, signature::release, "operator delete[]"},
    {"_Zna" HOOKCHECK_SIZE_T HOOKCHECK_NOTHROW_T, family::array_new, signature::size_nothrow, "operator new[](nothrow)"},
    {"_ZdaPv" HOOKCHECK_SIZE_T, family::array_new, signature::release_size, "operator delete[](sized)"},
    {"_ZdaPv" HOOKCHECK_NOTHROW_T, family::array_new, signature::release_nothrow, "operator delete[](nothrow)"},

    {"_Znw" HOOKCHECK_SIZE_T HOOKCHECK_ALIGN_T, family::aligned_new, signature::size_alignment, "operator new(aligned)"},
    {"_ZdlPv" HOOKCHECK_ALIGN_T, family::aligned_new, signature::release_alignment, "operator delete(aligned)"},
    {"_Znw" HOOKCHECK_SIZE_T HOOKCHECK_ALIGN_T HOOKCHECK_NOTHROW_T, family::aligned_new, signature::size_alignment_nothrow, "operator new(aligned,nothrow)"},
    {"_ZdlPv" HOOKCHECK_SIZE_T HOOKCHECK_ALIGN_T, family::aligned_new, signature::release_size_alignment, "operator delete(sized,aligned)"},
    {"_ZdlPv" HOOKCHECK_ALIGN_T HOOKCHECK_NOTHROW_T, family::aligned_new, signature::release_alignment_nothrow, "operator delete(aligned,nothrow)"},

    {"_Zna" HOOKCHECK_SIZE_T HOOKCHECK_ALIGN_T, family::aligned_array_new, signature::size_alignment, "operator new[](aligned)"},
    {"_ZdaPv" HOOKCHECK_ALIGN_T, family::aligned_array_new, signature::release_alignment, "operator delete[](aligned)"},
    {"_Zna" HOOKCHECK_SIZE_T HOOKCHECK_ALIGN_T HOOKCHECK_NOTHROW_T, family::aligned_array_new, signature::size_alignment_nothrow, "operator new[](aligned,nothrow)"},
    {"_ZdaPv" HOOKCHECK_SIZE_T HOOKCHECK_ALIGN_T, family::aligned_array_new, signature::release_size_alignment, "operator delete[](sized,aligned)"},
    {"_ZdaPv" HOOKCHECK_ALIGN_T HOOKCHECK_NOTHROW_T, family::aligned_array_new, signature::release_alignment_nothrow, "operator delete[](aligned,nothrow)"},

    {"mmap", family::mapping, signature::other},
    {"mmap64", family::mapping, signature::other},
    {"munmap", family::mapping, signature::other},
    {"mremap", family::mapping, signature::other},
    {"madvise", family::mapping, signature::other},
    {"shmat", family::mapping, signature::other},
    {"shmdt", family::mapping, signature::other},
    {"brk", family::mapping, signature::other},
    {"sbrk", family::mapping, signature::other},

    {"cudaMalloc", family::cuda_runtime, signature::device_allocation},
    {"cudaFree", family::cuda_runtime, signature::other},
    {"cudaMallocManaged", family::cuda_runtime, signature::device_allocation},
    {"cudaMallocPitch", family::cuda_runtime, signature::device_allocation},
    {"cudaMallocAsync", family::cuda_runtime, signature::device_allocation},
    {"cudaFreeAsync", family::cuda_runtime, signature::other},
    {"cudaFreeHost", family::cuda_runtime, signature::other},

    {"cuMemAlloc_v2", family::cuda_driver, signature::device_allocation},
    {"cuMemFree_v2", family::cuda_driver, signature::other},
    {"cuMemAlloc", family::cuda_driver, signature::device_allocation},
    {"cuMemFree", family::cuda_driver, signature::other},
    {"cuMemAllocManaged", family::cuda_driver, signature::device_allocation},
    {"cuMemAllocPitch_v2", family::cuda_driver, signature::device_allocation},
    {"cuMemAllocAsync", family::cuda_driver, signature::device_allocation},
    {"cuMemFreeAsync", family::cuda_driver, signature::other},
    {"cuMemMap", family::cuda_driver, signature::device_allocation},
    {"cuMemUnmap", family::cuda_driver, signature::other},
};
// clang-format on

#undef HOOKCHECK_SIZE_T
#undef HOOKCHECK_ALIGN_T
#undef HOOKCHECK_NOTHROW_T

/// An index into `entry_points`.
using entry_id = unsigned;
inline constexpr entry_id entry_count = sizeof entry_points / sizeof entry_points[0];
inline constexpr entry_id no_entry = entry_count;

/// One bit for each `entry_id`.
using entry_set = std::uint64_t;
static_assert(entry_count <= 64);
constexpr entry_set bit(entry_id entry) { return entry < entry_count ? entry_set{1} << entry : 0; }

constexpr entry_id entry_named(symbol_name name) {
  entry_id entry = 0;
  while (entry < entry_count && entry_points[entry].symbol.hash != name.hash) ++entry;
  return entry;
}

constexpr entry_id first_of(family kin) {
  entry_id entry = 0;
  while (entry_points[entry].kin != kin) ++entry;
  return entry;
}

inline constexpr entry_id malloc_entry = entry_named("malloc");
inline constexpr entry_id free_entry = entry_named("free");
inline constexpr entry_id realloc_entry = entry_named("realloc");
inline constexpr entry_id reallocarray_entry = entry_named("reallocarray");
inline constexpr entry_id posix_memalign_entry = entry_named("posix_memalign");
inline constexpr entry_id aligned_alloc_entry = entry_named("aligned_alloc");
inline constexpr entry_id memalign_entry = entry_named("memalign");
inline constexpr entry_id libc_malloc_entry = entry_named("__libc_malloc");
inline constexpr entry_id libc_free_entry = entry_named("__libc_free");
inline constexpr entry_id munmap_entry = entry_named("munmap");
inline constexpr entry_id mremap_entry = entry_named("mremap");
inline constexpr entry_id madvise_entry = entry_named("madvise");

inline text label_of(entry_id entry) {
  const entry_point& point = entry_points[entry];
  return point.label != nullptr ? point.label : point.symbol.spelling;
}

constexpr family family_of(entry_id entry) { return entry_points[entry].kin; }
constexpr signature call_of(entry_id entry) { return entry_points[entry].call; }
constexpr bool uses_heap(entry_id entry) { return family_of(entry) < family::mapping; }
constexpr bool is_cuda(entry_id entry) { return family_of(entry) > family::mapping; }
constexpr bool gives_blocks(entry_id entry) { return call_of(entry) < signature::release; }

constexpr bool takes_blocks(entry_id entry) {
  return call_of(entry) >= signature::block_size && call_of(entry) <= signature::measure;
}

constexpr bool releases(entry_id entry) {
  return call_of(entry) >= signature::release && call_of(entry) < signature::measure;
}

constexpr bool takes_alignment(entry_id entry) {
  return call_of(entry) >= signature::alignment_size && call_of(entry) < signature::block_size;
}

constexpr bool is_libc_alias(entry_id entry) {
  return entry >= libc_malloc_entry && family_of(entry) == family::c;
}

/// The heading under which a report lists an entry point.
inline text group_of(entry_id entry) {
  if (is_libc_alias(entry)) return "the __libc_ names";
  if (family_of(entry) == family::c) return "the malloc family";
  if (uses_heap(entry)) return "new/delete";
  if (family_of(entry) == family::mapping) return "the mapping calls";
  return family_of(entry) == family::cuda_runtime ? "the CUDA runtime calls"
                                                  : "the CUDA driver calls";
}

HOOKCHECK_DETAIL_END
