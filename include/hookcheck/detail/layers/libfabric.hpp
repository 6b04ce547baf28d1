// libfabric's memhooks monitor. It exports nothing: only its patches show it.
#pragma once

#include "jemalloc.hpp"
#include "mimalloc.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// `fi_version` gives the version of the interface, which is the release's first two numbers.
inline version libfabric_version(const snapshot& /*process*/, const object& owner, arena& memory) {
  const auto number = constant_from<std::uint32_t>(owner, "fi_version");
  return parse_version(memory,
                       number == 0 ? "" : format(memory, "{}.{}", {number >> 16, number & 0xffff}));
}

inline void listen_to_libfabric(snapshot& process, arena& memory, const object& owner,
                                unmap_trial* /*trial*/) {
  if (!is_live(process, owner)) return;
  leave_unchecked(process, memory, "whether libfabric hears of unmaps that pass its patches by",
                  "it offers no way to subscribe");
}

inline constexpr cure use_userfaultfd = command("export FI_MR_CACHE_MONITOR=userfaultfd");

inline constexpr remedy libfabric_remedies[] = {{purpose::unpatch, use_userfaultfd},
                                                {purpose::hear_otherwise, use_userfaultfd}};

inline constexpr defect libfabric_defects[] = {
    {madvise_entry, 0, &jemalloc_layer, severity::note,
     "libfabric's memhooks can deadlock with jemalloc",
     "the job can hang when memory is given back", "ofiwg/libfabric#9594", use_userfaultfd},
    {madvise_entry, 0, &mimalloc_layer, severity::note,
     "libfabric's memhooks can deadlock with mimalloc",
     "the job can hang when memory is given back", "ofiwg/libfabric#10879", use_userfaultfd}};

inline constexpr layer libfabric_layer = [] {
  layer it = named_layer("libfabric-memhooks", "libfabric");
  it.symbol = "fi_getinfo";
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
