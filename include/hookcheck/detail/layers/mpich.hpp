// What MPICH and Cray's MPICH need of a job that uses GPUs.
#pragma once

#include "../stack/names.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// MPICH caches the handles by which ranks on one host reach each other's GPU memory. To hear when
/// that memory goes, it defines `zeMemFree`, and up to 4.3.0 the frees of CUDA and HIP too.
inline bool has_gpu_free_hook(const object& owner) {
  for (const entry_id entry : owner.defined) {
    if (has(entry, frees_on_device)) return defines(owner.image, "PMPI_Init");
  }
  return false;
}

/// MPICH takes each setting under two names, of which the one with MPIR_CVAR_ wins.
inline bool caches_gpu_handles(const snapshot& process) {
  const auto is_off = [&](text name, text short_name) {
    const text value = setting_of(process, name);
    return lists("0 disabled", value.empty() ? setting_of(process, short_name) : value);
  };
  return !is_off("MPIR_CVAR_ENABLE_GPU", "MPICH_ENABLE_GPU") &&
         !is_off("MPIR_CVAR_CH4_IPC_GPU_HANDLE_CACHE", "MPICH_CH4_IPC_GPU_HANDLE_CACHE");
}

inline constexpr text without_handle_cache =
    "MPICH then opens a peer's GPU memory for each message";

/// The setting is a number up to 4.1, and one of three words from 4.2 on.
inline bool fit_handle_cache(const snapshot& /*process*/, const object* mpich, cure& it,
                             arena& /*memory*/) {
  if (find_constant(mpich->image, "specialized", std::size_t{64} << 20).empty())
    it.words = "export MPIR_CVAR_CH4_IPC_GPU_HANDLE_CACHE=0";
  return true;
}

inline constexpr remedy mpich_gpu_remedies[] = {
    {purpose::forget_devices,
     command("export MPIR_CVAR_CH4_IPC_GPU_HANDLE_CACHE=disabled", without_handle_cache), 0,
     nullptr, fit_handle_cache}};

/// It is only ever found within an object, which may be another layer too: MPICH can have libfabric
/// inside.
inline constexpr layer mpich_gpu_layer = [] {
  layer it = named_layer("mpich-gpu", "MPICH");
  it.is_embedded_in = has_gpu_free_hook;
  it.settings =
      "MPIR_CVAR_ENABLE_GPU MPIR_CVAR_CH4_IPC_GPU_HANDLE_CACHE MPICH_ENABLE_GPU "
      "MPICH_CH4_IPC_GPU_HANDLE_CACHE";
  it.needs_device_frees = caches_gpu_handles;
  it.remedies = mpich_gpu_remedies;
  return it;
}();

inline defect_case examine_missing_gtl(const snapshot& process, const object& /*mpi*/,
                                       arena& /*memory*/) {
  for (const object& each : process.objects) {
    if (starts_with(each.name, "libmpi_gtl_")) return {};
  }
  const text asked = setting_of(process, "MPICH_GPU_SUPPORT_ENABLED");
  if (asked.empty() || same(asked, "0")) return {};
  return {"MPICH_GPU_SUPPORT_ENABLED is set, and no libmpi_gtl library is loaded", {}};
}

inline constexpr defect cray_mpich_defects[] = {
    {nullptr, 0, nullptr, severity::warning,
     "Cray MPICH is asked for GPU support, and its GPU transport layer is not linked",
     "MPI_Init aborts the job", nullptr,
     advice("link with a craype-accel module loaded, which adds -lmpi_gtl_cuda or -lmpi_gtl_hsa; "
            "or, if no message has GPU memory, unset MPICH_GPU_SUPPORT_ENABLED"),
     examine_missing_gtl}};

/// There is a library for each compiler. `libmpi.so.12` of its ABI module is a link to one of them.
inline constexpr layer cray_mpich_layer = [] {
  layer it = named_layer("cray-mpich", "Cray MPICH");
  it.matches = [](const object& owner) {
    return defines(owner.image, "PMPI_Init") &&
           matches("libmpi_gnu* libmpi_cray* libmpi_intel* libmpi_nvidia* libmpi_amd* libmpi_aocc*",
                   soname(owner.image));
  };
  it.settings = "MPICH_GPU_SUPPORT_ENABLED";
  it.defects = cray_mpich_defects;
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
