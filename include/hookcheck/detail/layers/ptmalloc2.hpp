// The copies of ptmalloc2 in Open MPI 1.x, which comes in by glibc's hook variables, and in
// MVAPICH2, which defines `malloc` itself.
#pragma once

#include "../model/crash_signs.hpp"
#include "../model/snapshot.hpp"
#include "../sys/process.hpp"
#include "opal_patcher.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline constexpr layer opal_ptmalloc2_layer{
    "opal-ptmalloc2",
    "Open MPI's ptmalloc2",
    [](const object& owner) { return defines(owner.image, "opal_memory_ptmalloc2_malloc"); },
    heap_role::own,
    opal_version,
};

inline constexpr layer mvapich_ptmalloc2_layer{
    "mvapich-ptmalloc2",
    "MVAPICH's ptmalloc2",
    [](const object& owner) {
      return (owner.defined & bit(malloc_entry)) != 0 && defines(owner.image, "mvapich2_minit");
    },
    heap_role::own,
};

inline bool is_legacy_mpi_heap(const object* owner) {
  return is(owner, opal_ptmalloc2_layer) || is(owner, mvapich_ptmalloc2_layer);
}

/// Why Open MPI 1.x set its hooks, by the tests in opal/mca/memory/linux/hooks.c.
inline list<text> opal_ptmalloc2_activators(arena& memory) {
  list<text> reasons;
  for (const char* name : {"OMPI_MCA_mpi_leave_pinned", "OMPI_MCA_mpi_leave_pinned_pipeline"}) {
    const text value = variable(name);
    if (!is_set(name) || same(value, "0") || same(value, "-1")) continue;
    const bool meant =
        !value.empty() && !contains("false False FALSE no No NO off disabled", value);
    reasons.push(memory, format(memory, "{}={} switched it on{}",
                                {name, value,
                                 meant ? ""
                                       : ", the opposite of what it says: Open MPI 1.x takes "
                                         "every value but 0 and -1 for yes"}));
  }
  if (!reasons.empty()) return reasons;
  for (const char* device : {"/sys/class/infiniband", "/dev/open-mx", "/dev/myri0", "/dev/ipath",
                             "/dev/kgni0", "/dev/mic/scif", "/dev/scif"}) {
    if (!can_access(device, F_OK)) continue;
    reasons.push(memory, format(memory, "it switched itself on because {} exists", {device}));
    break;
  }
  return reasons;
}

/// Intel Fortran cuts a name short at 17 letters.
inline constexpr crash_signs opal_ptmalloc2_signs{
    &opal_ptmalloc2_layer,
    "Open MPI's ptmalloc2",
    true,
    "",
    "libopen-pal* libopal.* libmpi.so.0 libmpi.so.1",
    "opal_memory_ptm* opal_memory_linux* opal_mem_free_ptm*",
    "mca/memory/linux/ mca/memory/ptmalloc2/",
    "",
    "export OMPI_MCA_memory_linux_disable=1  # switches it off, and mends no such bug"};

inline constexpr crash_signs mvapich_ptmalloc2_signs{
    &mvapich_ptmalloc2_layer,
    "MVAPICH's ptmalloc2",
    true,
    "",
    "libmpi.so* libmpich.so*",
    "mvapich2_mem_* mvapich2_munmap mvapich2_sbrk",
    "mvapich_malloc.c",
    "",
    "",
    "Error in initializing MVAPICH2 ptmalloc library"};

HOOKCHECK_DETAIL_COLD_END
