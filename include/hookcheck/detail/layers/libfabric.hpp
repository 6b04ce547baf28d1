// libfabric, whose registration caches hear by its own patches, the memhooks, or by a monitor that
// Open MPI hands it, or from the kernel. A provider that is a library has its own copy of all that.
#pragma once

#include "../sys/relocations.hpp"
#include "jemalloc.hpp"
#include "libfabric_monitors.hpp"
#include "mimalloc.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// MPICH can have libfabric inside, with every name hidden.
inline bool is_provider_or_holder(const object& owner) {
  return defines(owner.image, "fi_prov_ini") ||
         (defines(owner.image, "PMPI_Init") && imports(owner.image, "pthread_rwlock_trywrlock") &&
          has_monitors(owner));
}

/// `fi_version` gives the version of the interface, which is the release's first two numbers. A
/// provider is taken to be of the release that loaded it.
inline version libfabric_version(const snapshot& process, const object& owner, arena& memory) {
  auto number = constant_from<std::uint32_t>(owner, "fi_version");
  for (const object& each : process.objects) {
    if (number == 0 && each.kind == owner.kind && defines(owner.image, "fi_prov_ini"))
      number = constant_from<std::uint32_t>(each, "fi_version");
  }
  return parse_version(memory,
                       number == 0 ? "" : format(memory, "{}.{}", {number >> 16, number & 0xffff}));
}

inline bool kernel_could_tell(const snapshot& process, const object* /*other*/, cure& /*it*/,
                              arena& /*memory*/) {
  for (const listener& each : process.listeners) {
    if (each.kernel_could_tell) return true;
  }
  return false;
}

inline constexpr text without_fabric_cache = "libfabric then registers each buffer anew";

// The choice of a monitor counts for nothing once one is imported; the size of the cache does.
inline constexpr cure no_memhooks =
    command("export FI_MR_CACHE_MONITOR=disabled", without_fabric_cache);
inline constexpr cure no_fabric_cache =
    command("export FI_MR_CACHE_MAX_COUNT=0", without_fabric_cache);
inline constexpr cure use_userfaultfd =
    command("export FI_MR_CACHE_MONITOR=userfaultfd",
            "unmapping registered memory then waits for a thread of libfabric");

inline constexpr remedy libfabric_remedies[] = {
    {purpose::unpatch, no_memhooks},
    {purpose::share_hooks, use_userfaultfd, 0, nullptr, kernel_could_tell},
    {purpose::hear_otherwise, use_userfaultfd, 0, nullptr, kernel_could_tell},
    {purpose::drop_cache, no_fabric_cache}};

inline constexpr defect libfabric_defects[] = {
    {madvise_entry, 0, &jemalloc_layer, severity::note,
     "libfabric's memhooks can deadlock with jemalloc",
     "the job can hang when memory is given back", "ofiwg/libfabric#9594", no_memhooks},
    {madvise_entry, 0, &mimalloc_layer, severity::note,
     "libfabric's imported monitor can deadlock with mimalloc",
     "the job can hang when it registers memory", "ofiwg/libfabric#10879", no_fabric_cache, true}};

inline constexpr layer libfabric_layer = [] {
  layer it = named_layer("libfabric-memhooks", "libfabric");
  it.symbol = "fi_getinfo";
  it.matches = is_provider_or_holder;
  it.version_of = libfabric_version;
  it.settings = "FI_PROVIDER FI_MR_CACHE_MONITOR FI_MR_CACHE_MAX_COUNT";
  it.never_chains = true;
  it.listen = listen_to_libfabric;
  it.remedies = libfabric_remedies;
  it.defects = libfabric_defects;
  it.signs.title = "libfabric's memory hooks";
  it.signs.is_hook = true;
  it.signs.code.functions =
      "ofi_intercept_* ofi_memhooks_* ofi_write_patch ofi_apply_patch ofi_patch_function "
      "ofi_restore_intercepts";
  it.signs.sources = "util_mem_hooks.c";
  it.signs.hosts = "libfabric*";
  it.signs.handler.files = it.signs.transport.files = it.signs.notorious.files = "libfabric*";
  return it;
}();

HOOKCHECK_DETAIL_COLD_END
