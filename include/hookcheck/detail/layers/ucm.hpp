// UCM, the memory event library of UCX.
#pragma once

#include "../model/ways.hpp"
#include "../stack/names.hpp"
#include "sanitizers.hpp"
#include "ucm_relay.hpp"
#include "ucx_signals.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// libucm does not know its own version, so this asks the libraries of UCX that use it.
inline version ucm_version(const snapshot& process, const object& owner, arena& memory) {
  for (const object& ucs : process.objects) {
    if (!ucs.needed.contains(&owner) || !defines(ucs.image, "ucs_rcache_create")) continue;
    for (const object& ucp : process.objects) {
      if (!ucp.needed.contains(&ucs)) continue;
      const version exact = version_from(ucp, "ucp_get_version_string", memory);
      if (!exact.spelling.empty()) return exact;
    }
    return defines(ucs.image, "ucs_topo_get_memory_distance")
               ? version{"1.15 or newer", release_number(1, 15)}
               : version{"1.14 or older", 0, release_number(1, 14)};
  }
  return {};
}

inline constexpr text without_ucx_cache = "UCX then has no registration cache";

/// `UCX_RCACHE_ENABLE=n` would not do: up to 1.15 the InfiniBand transport has a cache of its own.
inline constexpr cure no_ucx_events = command("export UCX_MEM_EVENTS=n", without_ucx_cache);

inline constexpr cure no_device_caches =
    command("export UCX_MEMTYPE_CACHE=n UCX_MEM_EVENTS=n",
            "UCX then asks the GPU about each buffer, and has no registration cache");

/// From 1.18 on UCX drops its transport gdr_copy if that cannot have the cache that it asks for.
inline bool keep_gdr_copy(const snapshot& process, const object* /*other*/, cure& it,
                          arena& memory) {
  bool has_gdr_copy = false;
  bool is_new = false;
  for (const object& each : process.objects) {
    has_gdr_copy = has_gdr_copy || starts_with(each.name, "libuct_cuda_gdrcopy");
    is_new =
        is_new || (same(layer_id(&each), "ucm") && each.version.newest >= release_number(1, 18));
  }
  if (has_gdr_copy && is_new) it.words = format(memory, "{} UCX_GDR_COPY_RCACHE=n", {it.words});
  return true;
}

/// A registration cache listens for device frees whatever `UCX_MEMTYPE_CACHE` says.
inline bool forget_cached_devices_too(const snapshot& process, const object* ucm, cure& it,
                                      arena& memory) {
  const listener* own = listener_in(process, ucm);
  if (own == nullptr || !own->caches_devices) return true;
  it = no_device_caches;
  return keep_gdr_copy(process, ucm, it, memory);
}

inline constexpr remedy ucm_remedies[] = {
    {purpose::unpatch, no_ucx_events, 0, nullptr, keep_gdr_copy},
    {purpose::drop_cache, no_ucx_events, 0, nullptr, keep_gdr_copy},
    {purpose::remove_heap, command("export UCX_MEM_MMAP_HOOK_MODE=bistro")},
    {purpose::remove_heap, command("export UCX_MEM_MALLOC_RELOC=n", without_ucx_cache)},
    {purpose::stay_loaded, command("unset UCX_MEM_MODULE_UNLOAD_PREVENT_MODE"), 0,
     "UCX_MEM_MODULE_UNLOAD_PREVENT_MODE"},
    {purpose::forget_devices,
     command("export UCX_MEMTYPE_CACHE=n", "UCX then asks the GPU about each buffer"), 0, nullptr,
     forget_cached_devices_too},
    {purpose::leave_signals, command("export UCX_ERROR_SIGNALS=SIGILL,SIGBUS,SIGFPE",
                                     "UCX then prints no backtrace at a SIGSEGV")},
    {purpose::answer_warning, command("export OMPI_MCA_opal_common_ucx_opal_mem_hooks=1",
                                      "Open MPI then tells UCX when memory is released")}};

inline constexpr defect ucm_defects[] = {
    {mremap_entry, release_number(1, 15), nullptr, severity::note,
     "UCX before 1.15 drops the fifth argument of mremap", "mremap with MREMAP_FIXED fails",
     "openucx/ucx#8822", advice("upgrade UCX to 1.15 or later")},
    {madvise_entry, 0, &tsan_layer, severity::warning,
     "UCX's patches run inside ThreadSanitizer's handling of a thread's end",
     "the job can crash when it joins a thread", "openucx/ucx#8475",
     command("export UCX_MEM_MMAP_HOOK_MODE=none", without_ucx_cache)}};

/// btl/uct came with Open MPI 4.0, and its libraries have had the number 40 since 3.0.
inline suspicion suspicion_of_uct(range<frame> frames, bool has_printed) {
  constexpr text test = "export OMPI_MCA_btl=^uct  # rules the conflict out";
  bool has_ucx = has_printed;
  suspicion found{"no frame shows the MPI library; the btl/uct conflict needs Open MPI 4 or later",
                  {}};
  for (const frame& one : frames) {
    const text file = library_of(one);
    has_ucx = has_ucx || matches("libucs* libuct* libucp*", file) ||
              matches("ucs_* uct_* ucp_*", one.function);
    if (starts_with(file, "mca_btl_uct") || starts_with(one.function, "mca_btl_uct"))
      return {"btl/uct is in use, which can take the memory hooks from UCX", test};
    if (matches("libmpi.so.12* libmpich* libmpi_cray* libmpi_gnu* libmpi_intel*", file) ||
        matches("MPIR_* MPID_* MPIDI_*", one.function)) {
      found = {"the btl/uct conflict is not possible: this is not Open MPI 4 or later", {}};
    } else if (matches("libmpi.so.40* libopen-pal.so.40* libopen-pal.so.80* mca_pml_ucx*", file) ||
               matches("ompi_* opal_* mca_*", one.function)) {
      found = {"the btl/uct conflict is possible under Open MPI 4 or later; no frame shows it",
               test};
    }
  }
  return has_ucx ? found : suspicion{};
}

inline constexpr layer ucm_layer = [] {
  layer it = named_layer("ucm", "UCX");
  it.symbol = "ucm_set_event_handler";
  it.version_of = ucm_version;
  it.library = "libucm";
  it.settings =
      "UCX_TLS UCX_MEM_EVENTS UCX_MEM_MMAP_HOOK_MODE UCX_MEM_MALLOC_HOOKS UCX_MEM_MALLOC_RELOC "
      "UCX_MEM_CUDA_HOOK_MODE UCX_MEM_MODULE_UNLOAD_PREVENT_MODE UCX_MEMTYPE_CACHE "
      "UCX_RCACHE_ENABLE UCX_ERROR_SIGNALS";
  it.has_heap = true;  // a dlmalloc, which it puts in place of `malloc` in its reloc mode
  it.never_chains = it.patches_when_loaded = true;
  it.listen = listen_to_ucm;
  it.subscribe = subscribe_to_ucm;
  it.own_munmap = "ucm_munmap";
  it.prints_faults = {"libucs.so* libucs-*", leave_signals_to_others, read_replaced_by_ucx};
  it.remedies = ucm_remedies;
  it.defects = ucm_defects;
  it.signs.title = "UCX's memory hooks";
  it.signs.is_hook = it.signs.takes_signals = true;
  it.signs.code = {"libucm.* libucm-*", "ucm_*"};
  it.signs.sources = "src/ucm/";
  it.signs.heap_functions =
      "ucm_dlf* ucm_dlm* ucm_dlr* ucm_dlcalloc ucm_free* ucm_malloc ucm_realloc";
  it.signs.handler = {"libucs*", "ucs_handle_error ucs_error_* ucs_debug_*"};
  it.signs.transport = {"libucs* libuct* libucp* libucc*", "uct_* ucp_* ucs_* ucc_*"};
  it.signs.notorious = {"libucs* libucm* libuct* libucp*", "ucs_* ucm_* uct_* ucp_*"};
  it.signs.aborts.functions = it.signs.asserts.functions = "ucs_fatal_error*";
  it.signs.warnings =
      "UCX is unable to handle VM_UNMAP event|rcache failed to install UCM event handler|"
      "failed to install mmap events|failed to install bistro hook for|"
      "failed to install reloc hook for|foreign block release function is NULL";
  it.signs.failures = "could not find address of original|failed to allocate maps buffer";
  return it;
}();

inline constexpr layer_extras ucm_extras = [] {
  layer_extras it{&ucm_layer};
  it.suspicion_in = suspicion_of_uct;
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
