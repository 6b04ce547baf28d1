// The constants of each binary interface of MPI that a check of buffers needs. They are from the
// headers of Open MPI 3 to 5 and MPICH 4, and from MPI 5.0 for the standard ABI.
#pragma once

#include "../sys/loader.hpp"
#include "mpi_families.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

struct mpi_values {
  address handle_mask;  ///< the bits of an argument that a handle has
  std::size_t handle_size;
  std::size_t status_size;
  address null_type, null_communicator, byte, no_operation;
  address in_place, no_status;
  int no_process, root;
  int cartesian, graph, distributed_graph;
  int duplicate, contiguous, vector, subarray, distributed_array, resized;
  int many_threads;
};

/// A program that names such a handle has a copy of its object, which then is the one that counts.
inline address open_mpi_handle(const char* name) {
  return find_address(object_defining(name).image, name);
}

inline mpi_values values_of(const mpi_family& family) {
  constexpr address whole = ~address{0};
  // clang-format off
  if (&family == &mpich_family) {
    return {0xffffffff, 4, 20, 0x0c000000, 0x04000000, 0x4c00010d, 0x5800000e, whole, 1,
            -1, -3,   2, 1, 3,   2, 3, 4, 13, 14, 18,   3};
  }
  if (&family == &standard_abi_family) {
    return {whole, 8, 32, 0x200, 0x100, 0x247, 0x3d, 1, 0,
            -3, -4,   211, 212, 213,   102, 103, 104, 111, 112, 116,   4096};
  }
  return {whole, 8, 24, open_mpi_handle("ompi_mpi_datatype_null"), open_mpi_handle("ompi_mpi_comm_null"),
          open_mpi_handle("ompi_mpi_byte"), open_mpi_handle("ompi_mpi_op_no_op"), 1, 0,
          -2, -4,   1, 2, 3,   1, 2, 3, 12, 13, 17,   3};
  // clang-format on
}

HOOKCHECK_DETAIL_COLD_END
