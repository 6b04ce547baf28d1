// The two binary interfaces of MPI. A handle is a pointer in Open MPI, and a number in MPICH and in
// its offspring: Intel MPI, MVAPICH and Cray's.
#pragma once

#include "recognise.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

struct mpi_family {
  const char* name;
  symbol_name symbol;  ///< of the library's inner workings, which a translation layer has not
  text handles;        ///< how the names of its predefined handles start, if they have names
};

inline constexpr mpi_family mpi_families[] = {{"Open MPI", "ompi_mpi_finalize", "ompi_mpi_"},
                                              {"MPICH", "MPIR_Err_create_code", ""}};

/// The libraries of Fortran and C++ calls that come with either.
inline constexpr text mpi_bindings =
    "libmpi_mpifh* libmpi_usempi* libmpi_cxx* libmpi_f77* libmpi_f90* libmpifort* libmpicxx* "
    "libmpichfort* libmpichcxx* libmpichf90* libfmpich*";

/// Null unless `image` is an MPI library itself.
inline const mpi_family* mpi_family_of(const elf_image& image) {
  for (const mpi_family& each : mpi_families) {
    if (find_symbol(image, each.symbol) != nullptr && defines(image, "PMPI_Init")) return &each;
  }
  return nullptr;
}

HOOKCHECK_DETAIL_COLD_END
