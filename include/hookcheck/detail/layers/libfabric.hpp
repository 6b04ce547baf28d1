// libfabric, whose registration caches hear by its own patches, the memhooks, or by a monitor that
// Open MPI hands it, or from the kernel. A provider that is a library has its own copy of all that.
#pragma once

#include "../model/ways.hpp"
#include "../sys/relocations.hpp"
#include "jemalloc.hpp"
#include "libfabric_cures.hpp"
#include "libfabric_monitors.hpp"
#include "mimalloc.hpp"
#include "rocm.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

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

/// Null unless a transfer can use a cache of `fabric` that hears from inside the mapping calls.
inline const listener* hooked_cache(const snapshot& process, const object& fabric) {
  for (const listener& each : process.listeners) {
    if (each.owner == &fabric && each.hears == hearing::by_hooks && is_in_use(process, each))
      return &each;
  }
  return nullptr;
}

/// Such a cache takes its lock inside the call, and calls out to others while it holds that lock.
inline defect_case examine_deadlock(const snapshot& process, const object& fabric, arena& memory) {
  if (hooked_cache(process, fabric) == nullptr) return {};
  defect_case found{"libfabric has a live registration cache, which is locked at each unmap", {}};
  if (const cure it = use_of_kdreg2(process, &fabric, memory); !it.words.empty())
    found.cures.push(memory, it);
  found.cures.push(memory, end_of_fabric_cache(process, &fabric, memory));
  return found;
}

/// `IsCached` says whether the cache holds GPU memory, and so calls the runtime under its lock.
template <bool IsCached>
defect_case examine_gpu_deadlock(const snapshot& process, const object& fabric, arena& memory) {
  const listener* cache = hooked_cache(process, fabric);
  bool has_runtime = false;
  for (const object& each : process.objects) {
    has_runtime = has_runtime || layer_of(&each).driver_call != nullptr ||
                  (each.embeds != nullptr && each.embeds->driver_call != nullptr);
  }
  return cache != nullptr && cache->watches_gpu == IsCached && (IsCached || has_runtime)
             ? examine_deadlock(process, fabric, memory)
             : defect_case{};
}

inline defect_case examine_uncached_rocm(const snapshot& process, const object& fabric,
                                         arena& memory) {
  const listener* own = listener_in(process, &fabric);
  if (own == nullptr || !own->providers.contains("cxi") ||
      first_object(process, rocm_layer) == nullptr)
    return {};
  writer switches{memory};
  for (const text name :
       {"FI_MR_CACHE_MAX_COUNT", "FI_MR_CACHE_MAX_SIZE", "FI_MR_ROCR_CACHE_MONITOR_ENABLED"}) {
    const text value = setting_of(process, name);
    if (value.empty() || !lists("0 off no false OFF NO FALSE", value)) continue;
    switches.separate(" ");
    switches.add(name);
  }
  if (switches.result().empty()) return {};
  defect_case found{
      format(memory, "a cxi fabric is open beside ROCm, and its cache is switched off by {}",
             {switches.result()}),
      {}};
  // Whoever switched the cache off wanted to be rid of the hooks.
  cure hooks = use_of_kdreg2(process, &fabric, memory);
  if (hooks.words.empty()) {
    hooks = command(without_monitor, "libfabric then caches GPU memory, and no host memory");
  }
  found.cures.push(
      memory, join_cures(memory, command(format(memory, "unset {}", {switches.result()})), hooks));
  return found;
}

inline constexpr const char* gpu_deadlock =
    "libfabric's memory hooks can deadlock with a GPU runtime";
inline constexpr const char* gpu_deadlock_risk =
    "the job can hang when one thread frees GPU memory while another registers some";

inline constexpr defect libfabric_defects[] = {
    {madvise_entry,
     0,
     &jemalloc_layer,
     severity::note,
     "libfabric's memhooks can deadlock with jemalloc",
     "the job can hang when memory is given back",
     "ofiwg/libfabric#9594",
     {},
     examine_deadlock},
    {madvise_entry,
     0,
     &mimalloc_layer,
     severity::note,
     "libfabric's imported monitor can deadlock with mimalloc",
     "the job can hang when it registers memory",
     "ofiwg/libfabric#10879",
     {},
     examine_deadlock,
     true},
    {nullptr,
     0,
     nullptr,
     severity::warning,
     gpu_deadlock,
     gpu_deadlock_risk,
     "ofiwg/libfabric#9003",
     {},
     examine_gpu_deadlock<true>},
    {nullptr,
     0,
     nullptr,
     severity::note,
     gpu_deadlock,
     gpu_deadlock_risk,
     "ofiwg/libfabric#9003",
     {},
     examine_gpu_deadlock<false>},
    {nullptr,
     0,
     nullptr,
     severity::warning,
     "libfabric's cxi provider sends wrong data from ROCm memory when it has no cache",
     "a transfer that starts inside a GPU allocation can silently carry other bytes",
     "ofiwg/libfabric#12773",
     {},
     examine_uncached_rocm}};

inline text describe_providers(const snapshot& process, const object& fabric, arena& memory) {
  const listener* own = listener_in(process, &fabric);
  return own == nullptr || own->providers.empty() || own->use.carries != traffic::any
             ? ""
             : format(memory, "libfabric has opened {}", {enumerate(memory, own->providers)});
}

inline constexpr layer libfabric_layer = [] {
  layer it = named_layer("libfabric-memhooks", "libfabric");
  it.symbol = "fi_getinfo";
  it.matches = is_provider_or_holder;
  it.version_of = libfabric_version;
  it.settings =
      "FI_PROVIDER FI_MR_CACHE_MONITOR FI_MR_CACHE_MAX_COUNT FI_MR_CACHE_MAX_SIZE "
      "FI_MR_ROCR_CACHE_MONITOR_ENABLED FI_EFA_MR_CACHE_ENABLE FI_OPX_TID_DISABLE";
  it.never_chains = true;
  it.listen = listen_to_libfabric;
  it.listens_by_reading = true;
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

inline constexpr layer_extras libfabric_extras = [] {
  layer_extras it{&libfabric_layer};
  it.describe_transport = describe_providers;
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
