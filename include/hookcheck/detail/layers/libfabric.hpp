// libfabric's memhooks monitor. It exports nothing: only its patches show it.
#pragma once

#include "../model/crash_signs.hpp"
#include "../model/snapshot.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// `fi_version` gives the version of the interface, which is the release's first two numbers.
inline text libfabric_version(const snapshot& /*process*/, const object& owner, arena& memory) {
  const auto number = constant_from<std::uint32_t>(owner, "fi_version");
  return number == 0 ? "" : format(memory, "{}.{}", {number >> 16, number & 0xffff});
}

inline constexpr layer libfabric_layer{
    "libfabric-memhooks",
    "libfabric",
    [](const object& owner) { return defines(owner.image, "fi_getinfo"); },
    heap_role::none,
    libfabric_version,
};

inline constexpr crash_signs libfabric_signs{
    &libfabric_layer,
    "libfabric's memory hooks",
    true,
    "",
    "libfabric*",
    "ofi_intercept_* ofi_memhooks_* ofi_write_patch ofi_apply_patch ofi_patch_function "
    "ofi_restore_intercepts",
    "util_mem_hooks.c",
    "",
    "export FI_MR_CACHE_MONITOR=userfaultfd"};

HOOKCHECK_DETAIL_COLD_END
