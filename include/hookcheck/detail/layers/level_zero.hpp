// The loader of Intel's Level Zero, and the runtimes of SYCL and OpenMP above it. None is ever
// called.
#pragma once

#include "../stack/names.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

constexpr entry_point level_zero_call(symbol_name name, unsigned traits) {
  return {name, family::device, traits, nullptr, "the Level Zero calls"};
}

inline constexpr entry_point level_zero_entry_points[] = {
    level_zero_call("zeMemAllocDevice", allocates_on_device | plainest),
    level_zero_call("zeMemAllocShared", allocates_on_device),
    level_zero_call("zeVirtualMemMap", allocates_on_device),
    level_zero_call("zeMemFree", frees_on_device | plainest),
    level_zero_call("zeMemFreeExt", frees_on_device),
    level_zero_call("zeVirtualMemUnmap", frees_on_device),
};

/// The kernel numbers the devices for rendering from 128 on, without gaps.
inline bool has_intel_gpu(arena& memory) {
  for (int number = 128;; ++number) {
    const text vendor = read_file(
        memory, format(memory, "/sys/class/drm/renderD{}/device/vendor", {number}).data());
    if (vendor.empty() || same(vendor, "0x8086")) return !vendor.empty();
  }
}

inline constexpr layer level_zero_layer = [] {
  layer it = named_layer("level-zero", "Level Zero");
  it.symbol = "zeInit";
  it.matches = [](const object& owner) {
    return matches("libur_adapter_level_zero* libpi_level_zero* libomptarget.rtl.level*",
                   owner.name);
  };
  it.entry_points = level_zero_entry_points;
  it.driver_call = [](entry_id entry) { return entry; };
  it.bypass_finding = "bypassed-gpu-hook";
  it.is_installed = has_intel_gpu;
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
