// Every name by which an allocator that we know takes a block from `malloc` or `new`. The block is
// the first argument.
#pragma once

#include "../sys/elf.hpp"

HOOKCHECK_DETAIL_BEGIN

enum class block_use : unsigned char {
  release,
  sized_release,          ///< (block, size)
  aligned_sized_release,  ///< (block, alignment, size)
  resize,                 ///< (block, size)
  array_resize,           ///< (block, count, size)
  other_resize,           ///< returns the new block, or null and keeps the old one
  expand,                 ///< (block, size): returns the block if it can stay where it is
  measure,
  ask_if_owned,  ///< returns 1 for yes
  // These take no block.
  trim,
  quick_exit,
  mpi_abort,
};

struct function_names {
  block_use use;
  text names;
};

// clang-format off
inline constexpr function_names allocator_names[] = {
    {block_use::release,
     "free cfree vfree __libc_free __libc_cfree dallocx sdallocx tc_free tc_cfree tc_free_sized "
     "tc_delete tc_delete_sized tc_delete_nothrow tc_delete_aligned tc_delete_sized_aligned "
     "tc_delete_aligned_nothrow tc_deletearray tc_deletearray_sized tc_deletearray_nothrow "
     "tc_deletearray_aligned tc_deletearray_sized_aligned tc_deletearray_aligned_nothrow "
     "tc_free_aligned_sized scalable_free scalable_aligned_free "
     "mi_free mi_cfree mi_free_aligned mi_free_size mi_free_size_aligned "
     "_ZdlPv _ZdlPvm _ZdlPvRKSt9nothrow_t _ZdlPvSt11align_val_t _ZdlPvmSt11align_val_t "
     "_ZdaPv _ZdaPvm _ZdaPvRKSt9nothrow_t _ZdaPvSt11align_val_t _ZdaPvmSt11align_val_t "
     "_ZdlPvSt11align_val_tRKSt9nothrow_t _ZdaPvSt11align_val_tRKSt9nothrow_t"},
    {block_use::sized_release, "free_sized"},
    {block_use::aligned_sized_release, "free_aligned_sized"},
    {block_use::resize,
     "scalable_realloc realloc reallocf __libc_realloc tc_realloc mi_realloc mi_reallocf"},
    {block_use::array_resize, "reallocarray mi_reallocarray mi_reallocn"},
    {block_use::other_resize,
     "rallocx mi_new_realloc mi_new_reallocn mi_realloc_aligned mi_realloc_aligned_at mi_recalloc "
     "mi_recalloc_aligned mi_recalloc_aligned_at mi_rezalloc mi_rezalloc_aligned "
     "mi_rezalloc_aligned_at scalable_aligned_realloc"},
    {block_use::expand, "mi_expand mi__expand"},
    // `xallocx` says by the old size that it could not resize in place.
    {block_use::measure,
     "malloc_usable_size malloc_size sallocx xallocx tc_malloc_size mi_usable_size mi_malloc_size "
     "mi_malloc_usable_size MallocExtension_GetAllocatedSize scalable_msize"},
    {block_use::ask_if_owned, "MallocExtension_GetOwnership"},
};
// clang-format on

/// Of libc and MPI.
inline constexpr function_names trims_and_endings[] = {
    {block_use::trim, "malloc_trim"},
    {block_use::quick_exit, "_exit _Exit"},
    {block_use::mpi_abort, "MPI_Abort PMPI_Abort"},
};

/// In any other library those names may mean something else.
inline bool is_allocator(const elf_image& image) {
  return defines(image, "free") || defines(image, "scalable_free");
}

HOOKCHECK_DETAIL_END
