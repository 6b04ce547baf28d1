// The patcher in OPAL, the base library of Open MPI 2.0 and later.
#pragma once

#include "../model/crash_signs.hpp"
#include "../model/snapshot.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline text opal_version(const snapshot& /*process*/, const object& owner, arena& memory) {
  const elf_symbol* version = find_symbol(owner.image, "opal_version_string");
  if (version == nullptr) return "";
  const char* letters = pointer_at<const char>(owner.image.bias + version->st_value);
  return leading_version(memory, {letters, version->st_size});
}

/// An exported `int`, or 0.
inline int exported_int(const object& owner, const char* name) {
  const address where = find_address(owner.image, name);
  return where == 0 ? 0 : __atomic_load_n(pointer_at<const int>(where), __ATOMIC_RELAXED);
}

/// From `opal_init` to `opal_finalize`. Outside that time its list of subscribers does not exist.
inline bool opal_is_running(const object& opal) {
  return exported_int(opal, "opal_initialized") > 0;
}

inline constexpr layer opal_patcher_layer{
    "opal-patcher",
    "Open MPI",
    [](const object& owner) { return defines(owner.image, "opal_patcher_base_select"); },
    heap_role::none,
    opal_version,
};

/// The library's number is 20 in Open MPI 2, 40 in 3 and 4, and 80 in 5.
inline constexpr crash_signs opal_patcher_signs{
    &opal_patcher_layer,
    "Open MPI's memory patcher",
    true,
    "mca_patcher_*",
    "libopen-pal.so.20* libopen-pal.so.40* libopen-pal.so.80*",
    "intercept_mmap intercept_munmap intercept_mremap intercept_madvise intercept_brk "
    "intercept_shmat intercept_shmdt "
    "_intercept_m* _intercept_brk _intercept_shm* opal_mem_hooks_* opal_patcher_* mca_patcher_* "
    "mca_base_patcher_*",
    "mca/memory/patcher/ mca/patcher/ memory_patcher_component.c",
    "",
    "export OMPI_MCA_memory=^patcher",
    "no memory registration hooks were found on the system",
    "export OMPI_MCA_mpi_leave_pinned=0 OMPI_MCA_mpi_leave_pinned_pipeline=0"};

HOOKCHECK_DETAIL_COLD_END
