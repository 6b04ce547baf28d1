// Asking the job's MPI about types, communicators and messages. Its profilers hear nothing of that.
#pragma once

#include <hookcheck/detail/layers/mpi_values.hpp>

#include "signature.hpp"

HOOKCHECK_DETAIL_BEGIN
namespace buffers {

/// One of the library's functions. It may lack it, and then the call fails.
class query {
 public:
  void find(const elf_image& library, const char* name) { code_ = find_address(library, name); }
  bool exists() const { return code_ != 0; }

  /// Whether it has succeeded. An `int` is passed in the low half of its word.
  template <class... Arguments>
  bool operator()(Arguments... arguments) const {
    return code_ != 0 && pointer_at<int(Arguments...)>(code_)(arguments...) == 0;
  }

 private:
  address code_;
};

struct mpi_library : mpi_values {
  address code_begin, code_end;
  query type_size, type_extent, type_true_extent, type_envelope, large_type_envelope;
  query type_contents, large_type_contents, free_type;
  query rank, size, remote_size, is_inter;
  query topology, dimensions, shift, graph_neighbours, distributed_neighbours;
  query probe, elements, thread_level, has_started, has_finished;
  unsigned freed_types;  ///< a handle may come back for another type
};

inline mpi_library mpi;

[[gnu::cold]] inline void find_queries(const elf_image& library) {
  const struct {
    query& into;
    const char* name;
  } all[] = {{mpi.type_size, "PMPI_Type_size_x"},
             {mpi.type_extent, "PMPI_Type_get_extent_x"},
             {mpi.type_true_extent, "PMPI_Type_get_true_extent_x"},
             {mpi.type_envelope, "PMPI_Type_get_envelope"},
             {mpi.large_type_envelope, "PMPI_Type_get_envelope_c"},
             {mpi.type_contents, "PMPI_Type_get_contents"},
             {mpi.large_type_contents, "PMPI_Type_get_contents_c"},
             {mpi.free_type, "PMPI_Type_free"},
             {mpi.has_started, "PMPI_Initialized"},
             {mpi.has_finished, "PMPI_Finalized"},
             {mpi.rank, "PMPI_Comm_rank"},
             {mpi.size, "PMPI_Comm_size"},
             {mpi.remote_size, "PMPI_Comm_remote_size"},
             {mpi.is_inter, "PMPI_Comm_test_inter"},
             {mpi.topology, "PMPI_Topo_test"},
             {mpi.dimensions, "PMPI_Cartdim_get"},
             {mpi.shift, "PMPI_Cart_shift"},
             {mpi.graph_neighbours, "PMPI_Graph_neighbors_count"},
             {mpi.distributed_neighbours, "PMPI_Dist_graph_neighbors_count"},
             {mpi.probe, "PMPI_Probe"},
             {mpi.elements, "PMPI_Get_elements_x"},
             {mpi.thread_level, "PMPI_Query_thread"}};
  for (const auto& each : all) each.into.find(library, each.name);
}

/// The arguments of one call.
struct arguments {
  address words[most_arguments];

  address& word(position at) { return words[at - 1]; }
  address word(position at) const { return words[at - 1]; }
  int integer(position at) const { return static_cast<int>(word(at)); }
  address handle(position at) const { return word(at) & mpi.handle_mask; }
};

/// An element of an array of `int`, or of 64-bit numbers if it `is_wide`.
inline std::int64_t element_of(address array, std::size_t index, bool is_wide) {
  return is_wide ? pointer_at<const std::int64_t>(array)[index]
                 : pointer_at<const int>(array)[index];
}

inline address handle_in(address array, std::size_t index) {
  return static_cast<address>(element_of(array, index, mpi.handle_size == 8)) & mpi.handle_mask;
}

/// Where one element of a type has its data.
struct type_shape {
  address handle;       ///< 0 for plain bytes
  std::int64_t size;    ///< of the data alone; 0 if the type cannot be judged
  std::int64_t first;   ///< the offset of its first byte
  std::int64_t width;   ///< from that to behind its last
  std::int64_t extent;  ///< from one element to the next
};

inline std::size_t magnitude(std::int64_t extent) {
  return static_cast<std::size_t>(extent < 0 ? -extent : extent);
}

inline constexpr type_shape plain_bytes{0, 1, 0, 1, 1};

/// A bad handle is left to the call itself, which may have a handler for that error.
[[gnu::noinline]] inline type_shape ask_for_shape(address type) {
  type_shape shape{type, 0, 0, 0, 0};
  std::int64_t lower_bound = 0;
  const bool is_known = type != 0 && type != mpi.null_type && mpi.type_size(type, &shape.size) &&
                        mpi.type_true_extent(type, &shape.first, &shape.width) &&
                        mpi.type_extent(type, &lower_bound, &shape.extent);
  return is_known && shape.size > 0 ? shape : type_shape{type, 0, 0, 0, 0};
}

/// One thread's last few. A library may free a type unseen, so a verdict asks afresh.
class recent_shapes {
 public:
  const type_shape& of(address type) {
    entry& known = entries_[(type >> 8 ^ type) % 7];
    if (known.shape.handle != type || known.freed_types != load(mpi.freed_types))
      known = {ask_for_shape(type), load(mpi.freed_types)};
    return known.shape;
  }

 private:
  struct entry {
    type_shape shape;
    unsigned freed_types;
  };
  entry entries_[7];
};

/// How many bytes a status says have come.
inline std::uint64_t message_size(address status) {
  std::int64_t bytes = 0;
  return mpi.elements(status, mpi.byte, &bytes) && bytes > 0 ? static_cast<std::uint64_t>(bytes)
                                                             : 0;
}

/// This rank's place in a collective call. All is 0 if the communicator is bad.
struct group {
  address communicator;
  int rank, size;
  int sources, targets;
  bool is_inter;
  bool is_cartesian;

  /// At the edge of a grid, a neighbour's part of the buffer is not touched.
  bool has_peer(int index) const {
    int peers[2] = {};
    return !is_cartesian || (mpi.shift(communicator, index / 2, 1, peers, peers + 1) &&
                             peers[index % 2] != mpi.no_process);
  }
};

inline void count_neighbours(group& it) {
  int kind = 0;
  int unused = 0;
  it.sources = it.targets = 0;
  if (!mpi.topology(it.communicator, &kind)) return;
  it.is_cartesian = kind == mpi.cartesian;
  if (it.is_cartesian && mpi.dimensions(it.communicator, &it.sources)) it.targets = it.sources *= 2;
  if (kind == mpi.graph && mpi.graph_neighbours(it.communicator, it.rank, &it.sources))
    it.targets = it.sources;
  if (kind == mpi.distributed_graph)
    mpi.distributed_neighbours(it.communicator, &it.sources, &it.targets, &unused);
}

[[gnu::noinline]] inline group group_of(address communicator, bool is_neighbourly) {
  group it{communicator, 0, 0, 0, 0, false, false};
  int is_inter = 0;
  if (communicator == 0 || communicator == mpi.null_communicator ||
      !mpi.is_inter(communicator, &is_inter) || !mpi.rank(communicator, &it.rank) ||
      !mpi.size(communicator, &it.size))
    return {};
  it.is_inter = is_inter != 0;
  it.sources = it.size;
  if (it.is_inter) mpi.remote_size(communicator, &it.sources);
  it.targets = it.sources;
  if (is_neighbourly) count_neighbours(it);
  return it;
}

}  // namespace buffers
HOOKCHECK_DETAIL_END
