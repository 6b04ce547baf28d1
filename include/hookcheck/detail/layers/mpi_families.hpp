// The three binary interfaces of MPI. A handle is the address of an object in Open MPI. It is a
// number in MPICH and in its offspring: Intel MPI, MVAPICH and Cray's. It is another number in the
// standard ABI of MPI 5, for which each of them has a library of its own.
#pragma once

#include "../sys/relocations.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

struct mpi_family {
  const char* name;
  text handles;  ///< how the names of its predefined handles start, if they have names
};

inline constexpr mpi_family open_mpi_family{"Open MPI", "ompi_mpi_"};
inline constexpr mpi_family mpich_family{"MPICH", ""};
inline constexpr mpi_family standard_abi_family{"the standard MPI ABI", ""};

/// Every MPI library defines this. A profiler does not, nor do the stubs of a serial build.
inline constexpr symbol_name mpi_library_symbol = "PMPI_Init";

/// The libraries of Fortran and C++ calls that come with them.
inline constexpr text mpi_bindings =
    "libmpi_mpifh* libmpi_usempi* libmpi_cxx* libmpi_f77* libmpi_f90* libmpifort* libmpicxx* "
    "libmpichfort* libmpichcxx* libmpichf90* libfmpich*";

/// The interface of an MPI library, or null if it is none of these. `has` says whether the library
/// defines a `symbol_name`.
template <class Has>
const mpi_family* mpi_interface(Has has) {
  // Each of the two headers has a name of its own for the function that copies an attribute.
  if (has("MPIR_Dup_fn")) return &mpich_family;
  if (has("OMPI_C_MPI_COMM_DUP_FN")) return &open_mpi_family;
  if (!has("MPI_Abi_get_version")) return nullptr;
  // Open MPI 6 has moved that function to libopen_mpi, on which both of its interfaces rest. Only
  // its own converts handles for Fortran: the standard ABI leaves those calls out.
  return has("MPI_Comm_c2f") ? &open_mpi_family : &standard_abi_family;
}

/// Null unless `image` is an MPI library itself. A layer that translates between two interfaces is
/// told by its lack of an MPI's inner workings. Open MPI 6 imports its own from libopen_mpi.
inline const mpi_family* mpi_family_of(const elf_image& image) {
  const auto has = [&](symbol_name name) { return find_symbol(image, name) != nullptr; };
  const bool is_mpi =
      has(mpi_library_symbol) && (has("MPIR_Err_create_code") || has("ompi_mpi_finalize") ||
                                  imports(image, "ompi_mpi_finalize"));
  return is_mpi ? mpi_interface(has) : nullptr;
}

HOOKCHECK_DETAIL_PLAIN_END
