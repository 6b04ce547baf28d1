// The copies of ptmalloc2 in Open MPI 1.x, which comes in by glibc's hook variables, and in
// MVAPICH2, which defines `malloc` itself.
#pragma once

#include "opal_patcher.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Why Open MPI 1.x set its hooks, by the tests in opal/mca/memory/linux/hooks.c.
inline void observe_activators(snapshot& process, arena& memory, const object& /*opal*/) {
  list<text>& reasons = process.activators;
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
  if (!reasons.empty()) return;
  for (const char* device : {"/sys/class/infiniband", "/dev/open-mx", "/dev/myri0", "/dev/ipath",
                             "/dev/kgni0", "/dev/mic/scif", "/dev/scif"}) {
    if (!can_access(device, F_OK)) continue;
    reasons.push(memory, format(memory, "it switched itself on because {} exists", {device}));
    break;
  }
}

/// Both hear of the program's unmaps by defining `munmap`, and start a cache only if their heap is
/// live. `running` is what the library says of that, if it `says` anything.
inline void listen_by_munmap(snapshot& process, arena& memory, const object& owner, bool says,
                             bool running) {
  if (!owner.defined.contains(munmap_entry)) return;
  const route* usual = usual_route(process, malloc_entry);
  const route* inner = libc_route(process, malloc_entry);
  const bool serves = (usual != nullptr && passes_through(*usual, &owner)) ||
                      (inner != nullptr && passes_through(*inner, &owner));
  listener made{};
  made.owner = &owner;
  made.hears = hearing::by_munmap;
  made.depended_on = says ? running : serves;
  made.may_be_depended_on = !says;
  process.listeners.push(memory, made);
}

/// `MPI_Init` tests its own calls to `free` and `munmap`, which need not go where the program's do
/// (open-mpi/ompi#299), and allows a cache if both arrive.
inline void listen_to_opal_ptmalloc2(snapshot& process, arena& memory, const object& opal,
                                     unmap_trial* /*trial*/) {
  constexpr const char* level = "opal_mem_hooks_support_level";
  constexpr int free_and_munmap = 3;
  listen_by_munmap(process, memory, opal, defines(opal.image, level),
                   (constant_from<int>(opal, level) & free_and_munmap) == free_and_munmap);
}

/// `mvapich2_minfo` starts with flags that its heap sets when it is called, and which
/// `mvapich2_minit` requires. The first is for `malloc`.
inline void listen_to_mvapich(snapshot& process, arena& memory, const object& mpi,
                              unmap_trial* /*trial*/) {
  const bool is_off = same(variable("MV2_USE_LAZY_MEM_UNREGISTER"), "0");
  listen_by_munmap(process, memory, mpi, is_off || defines(mpi.image, "mvapich2_minfo"),
                   !is_off && exported_int(mpi, "mvapich2_minfo") != 0);
}

inline constexpr text disable_ptmalloc2 = "export OMPI_MCA_memory_linux_disable=1";

inline constexpr remedy opal_ptmalloc2_remedies[] = {
    {purpose::remove_heap, command(disable_ptmalloc2)},
    {purpose::drop_cache, command(disable_ptmalloc2, without_opal_cache)},
    {purpose::caveat,
     advice("set that in the environment only: in a parameter file it crashes mpirun")},
    {purpose::avoid_crash, command(disable_ptmalloc2, "switches it off, and mends no such bug")}};

/// Intel Fortran cuts a name short at 17 letters.
inline constexpr layer opal_ptmalloc2_layer = [] {
  layer it = named_layer("opal-ptmalloc2", "Open MPI's ptmalloc2");
  it.symbol = "opal_memory_ptmalloc2_malloc";
  it.version_of = opal_version;
  it.settings = "OMPI_MCA_memory_linux_disable";
  it.has_heap = it.has_glibc_chunks = it.is_legacy_mpi_heap = it.never_chains = true;
  it.observe = observe_activators;
  it.listen = listen_to_opal_ptmalloc2;
  it.remedies = opal_ptmalloc2_remedies;
  it.signs.is_hook = it.signs.has_no_checks = true;
  it.signs.code.functions = "opal_memory_ptm* opal_memory_linux* opal_mem_free_ptm*";
  it.signs.sources = "mca/memory/linux/ mca/memory/ptmalloc2/";
  it.signs.hosts = "libopen-pal* libopal.* libmpi.so.0 libmpi.so.1";
  return it;
}();

inline bool is_mvapich_heap(const object& owner) {
  return owner.defined.contains(malloc_entry) && defines(owner.image, "mvapich2_minit");
}

inline constexpr remedy mvapich_remedies[] = {
    {purpose::drop_cache,
     command("export MV2_USE_LAZY_MEM_UNREGISTER=0", "MVAPICH then registers each buffer anew")},
    {purpose::remove_heap,
     advice("link with -lc before the MPI library, so that glibc's malloc comes first")}};

inline constexpr layer mvapich_ptmalloc2_layer = [] {
  layer it = named_layer("mvapich-ptmalloc2", "MVAPICH's ptmalloc2");
  it.matches = is_mvapich_heap;
  it.settings = "MV2_USE_LAZY_MEM_UNREGISTER";
  it.has_heap = it.is_legacy_mpi_heap = true;
  it.listen = listen_to_mvapich;
  it.remedies = mvapich_remedies;
  it.signs.is_hook = true;
  it.signs.code.functions = "mvapich2_mem_* mvapich2_munmap mvapich2_sbrk";
  it.signs.sources = "mvapich_malloc.c";
  it.signs.hosts = "libmpi.so* libmpich.so*";
  it.signs.handler.functions = "print_backtrace error_sighandler";
  it.signs.printing_files = "libmpi.so*";
  it.signs.warnings = "Error in initializing MVAPICH2 ptmalloc library";
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
