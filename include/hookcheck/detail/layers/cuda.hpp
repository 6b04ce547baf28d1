// The CUDA driver and its shared runtime. Neither is ever called: a call could initialise them.
#pragma once

#include "../model/snapshot.hpp"
#include "../sys/process.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline bool is_cuda_driver(const object& owner) { return defines(owner.image, "cuInit"); }

/// What follows ".so." in the name of the file that the library's link points to.
inline text cuda_version(const snapshot& /*process*/, const object& owner, arena& memory) {
  for (const text name : {file_name(read_link(memory, owner.path.data())), owner.name}) {
    const std::size_t suffix = name.find(".so.");
    const text version =
        suffix == text::npos ? "" : leading_version(memory, after(name, suffix + 4));
    if (version.size() > 1) return version;  // the driver's ".1" is no version
  }
  return "";
}

inline constexpr layer cuda_layer{
    "cuda",
    "CUDA",
    [](const object& owner) {
      return is_cuda_driver(owner) || defines(owner.image, "cudaRuntimeGetVersion");
    },
    heap_role::none,
    cuda_version,
};

/// A static cudart hides its symbols. It shows by two imports that little else has together, which
/// spares other objects the search, and by the name of an error among its constants.
inline bool holds_static_cudart(const object& owner, bool imports_dlvsym_and_mkfifo) {
  return imports_dlvsym_and_mkfifo && !is(&owner, cuda_layer) &&
         holds_constant(owner, 'c', "udaErrorMemoryAllocation");
}

HOOKCHECK_DETAIL_COLD_END
