// The CUDA driver and its runtime. Neither is ever called: a call could initialise them.
#pragma once

#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline bool is_cuda_driver(const object& owner) { return defines(owner.image, "cuInit"); }

/// What follows ".so." in the name of the file that the library's link points to.
inline version cuda_version(const snapshot& /*process*/, const object& owner, arena& memory) {
  for (const text name : {file_name(read_link(memory, owner.path.data())), owner.name}) {
    const std::size_t suffix = name.find(".so.");
    const version found =
        parse_version(memory, suffix == text::npos ? "" : after(name, suffix + 4));
    if (found.spelling.size() > 1) return found;  // the driver's ".1" is no version
  }
  return {};
}

constexpr entry_point cuda_call(symbol_name name, unsigned traits = 0) {
  const bool is_runtime = name.spelling[2] == 'd';
  return {name, family::device, traits, nullptr,
          is_runtime ? "the CUDA runtime calls" : "the CUDA driver calls"};
}

// The runtime's calls and the driver's stand in the same order, as far as the former go. Those with
// "_ptsz" are what `nvcc --default-stream per-thread` calls.
inline constexpr entry_point cuda_entry_points[] = {
    {"mkfifo", family::marker},
    cuda_call("cudaFreeHost"),

    cuda_call("cudaMalloc", allocates_on_device),
    cuda_call("cudaFree", frees_on_device),
    cuda_call("cudaMallocManaged", allocates_on_device),
    cuda_call("cudaMallocPitch", allocates_on_device),
    cuda_call("cudaMallocAsync", allocates_on_device),
    cuda_call("cudaMallocFromPoolAsync", allocates_on_device),
    cuda_call("cudaFreeAsync", frees_on_device),
    cuda_call("cudaMallocAsync_ptsz", allocates_on_device),
    cuda_call("cudaMallocFromPoolAsync_ptsz", allocates_on_device),
    cuda_call("cudaFreeAsync_ptsz", frees_on_device),

    cuda_call("cuMemAlloc_v2", allocates_on_device | plainest),
    cuda_call("cuMemFree_v2", frees_on_device | plainest),
    cuda_call("cuMemAllocManaged", allocates_on_device),
    cuda_call("cuMemAllocPitch_v2", allocates_on_device),
    cuda_call("cuMemAllocAsync", allocates_on_device),
    cuda_call("cuMemAllocFromPoolAsync", allocates_on_device),
    cuda_call("cuMemFreeAsync", frees_on_device),
    cuda_call("cuMemAllocAsync_ptsz", allocates_on_device),
    cuda_call("cuMemAllocFromPoolAsync_ptsz", allocates_on_device),
    cuda_call("cuMemFreeAsync_ptsz", frees_on_device),

    cuda_call("cuMemAlloc", allocates_on_device),
    cuda_call("cuMemFree", frees_on_device),
    cuda_call("cuMemMap", allocates_on_device),
    cuda_call("cuMemUnmap", frees_on_device),
};

inline entry_id cuda_driver_call(entry_id entry) {
  constexpr entry_id runtime = cuda_entry_points + 2;
  constexpr entry_id driver = cuda_entry_points + 12;
  static_assert(runtime->symbol.hash == symbol_name{"cudaMalloc"}.hash &&
                driver->symbol.hash == symbol_name{"cuMemAlloc_v2"}.hash);
  return entry >= runtime && entry < driver ? driver + (entry - runtime) : entry;
}

/// A static cudart hides its symbols. It shows by two imports that little else has together, which
/// spares other objects the search, and by the name of an error among its constants.
inline bool holds_static_cudart(const object& owner) {
  return owner.imported.contains(common_entry("dlvsym")) &&
         owner.imported.contains(&cuda_entry_points[0]) &&
         holds_constant(owner, {'c', "udaErrorMemoryAllocation"});
}

inline text describe_cuda(const snapshot& process, const layer& cuda, arena& memory) {
  writer out{memory};
  for (const object& each : process.objects) {
    if (each.embeds == &cuda) {
      out.separate("; ");
      out.add("static runtime in {}", {each.name});
    } else if (is(&each, cuda)) {
      out.separate("; ");
      out.add("{} {}", {is_cuda_driver(each) ? "driver" : "shared runtime",
                        each.version.spelling.empty() ? each.name : each.version.spelling});
    }
  }
  return out.result();
}

inline constexpr remedy cuda_remedies[] = {
    {purpose::track_devices, advice("link with nvcc -cudart shared")}};

inline constexpr layer cuda_layer = [] {
  layer it = named_layer("cuda", "CUDA");
  it.symbol = "cudaRuntimeGetVersion";
  it.matches = is_cuda_driver;
  it.is_embedded_in = holds_static_cudart;
  it.version_of = cuda_version;
  it.entry_points = cuda_entry_points;
  it.driver_call = cuda_driver_call;
  it.bypass_finding = "bypassed-cuda-hook";
  it.is_installed = [](arena& /*memory*/) { return can_access("/dev/nvidiactl", F_OK); };
  it.describe = describe_cuda;
  it.remedies = cuda_remedies;
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
