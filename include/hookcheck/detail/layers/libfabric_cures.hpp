// libfabric's switches, each of which suits some providers and harms others:
//
//   FI_MR_CACHE_MAX_COUNT=0          cxi then gives wrong data from ROCm memory; EFA and OPX
//                                    overwrite the zero
//   FI_MR_CACHE_MONITOR=disabled     EFA and OPX then open no domain
//   FI_MR_CACHE_MONITOR=userfaultfd  a program hangs when it has grown a registered block, so this
//                                    is never offered
//
// The choice of a monitor counts for nothing once Open MPI has handed libfabric its own.
#pragma once

#include "libfabric_use.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline constexpr text without_patcher = "export OMPI_MCA_memory=^patcher";
inline constexpr text without_fabric_cache = "libfabric then registers each buffer anew";
inline constexpr text without_monitor = "export FI_MR_CACHE_MONITOR=disabled";

/// Whether that provider has a fabric open, or is the one that is asked for.
inline bool uses_provider(const snapshot& process, text name) {
  for (const listener& each : process.listeners) {
    if (each.providers.contains(name)) return true;
  }
  const text chosen = setting_of(process, "FI_PROVIDER");
  return !starts_with(chosen, "^") && lists(chosen, name);
}

/// Leaves libc's functions unpatched, and the caches of GPU memory on. OPX has no such switch.
inline cure end_of_memhooks(const snapshot& process, arena& /*memory*/) {
  if (uses_provider(process, "opx")) return {};
  return command(
      uses_provider(process, "efa") ? "export FI_EFA_MR_CACHE_ENABLE=0" : without_monitor,
      without_fabric_cache);
}

/// `choice` of a monitor, in a form that holds for the caches of `fabric`.
inline cure monitor_choice(const snapshot& process, const object* fabric, cure choice,
                           arena& memory) {
  for (const listener& each : process.listeners) {
    if (each.owner == fabric && each.fed_by != nullptr)
      return join_cures(memory, command(without_patcher), choice);
  }
  return choice;
}

inline cure end_of_fabric_cache(const snapshot& process, const object* fabric, arena& memory) {
  if (uses_provider(process, "opx"))
    return command("export FI_OPX_TID_DISABLE=1", "OPX then copies the messages that it receives");
  if (uses_provider(process, "efa")) return end_of_memhooks(process, memory);
  bool needs_gpu_cache = uses_provider(process, "cxi");
  for (const listener& each : process.listeners)
    needs_gpu_cache = needs_gpu_cache || each.watches_gpu;
  return needs_gpu_cache ? monitor_choice(process, fabric, end_of_memhooks(process, memory), memory)
                         : command("export FI_MR_CACHE_MAX_COUNT=0", without_fabric_cache);
}

/// Empty unless the device opens, and this build has that monitor: only then does it hold the
/// device's name, which is in two parts here for that reason. Another build would take the choice
/// for "disabled".
inline cure use_of_kdreg2(const snapshot& process, const object* fabric, arena& memory) {
  if (fabric == nullptr || !file{format(memory, "/dev/{}", {"kdreg2"}).data(), O_RDWR}.is_open() ||
      !holds_constant(*fabric, {'/', "dev/kdreg2"}))
    return {};
  return monitor_choice(
      process, fabric,
      command("export FI_MR_CACHE_MONITOR=kdreg2", "the kernel then tells libfabric's cache"),
      memory);
}

inline constexpr remedy libfabric_remedies[] = {
    // A log does not show the provider, so there the price names the exceptions.
    {purpose::unpatch,
     command(without_monitor, "libfabric then registers each buffer anew; not for EFA or OPX"), 0,
     nullptr,
     [](const snapshot& process, const object* /*other*/, cure& it, arena& memory) {
       it = end_of_memhooks(process, memory);
       return !it.words.empty();
     }},
    {purpose::hear_otherwise,
     {},
     0,
     nullptr,
     [](const snapshot& process, const object* fabric, cure& it, arena& memory) {
       it = use_of_kdreg2(process, fabric, memory);
       return !it.words.empty();
     }},
    {purpose::drop_cache,
     {},
     0,
     nullptr,
     [](const snapshot& process, const object* fabric, cure& it, arena& memory) {
       it = end_of_fabric_cache(process, fabric, memory);
       return true;
     }}};

HOOKCHECK_DETAIL_PLAIN_END
