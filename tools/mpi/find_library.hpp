// Finding the MPI library that belongs to the launcher of this process, or to the loaded modules.
#pragma once

#include <string>

/// The path of that library. It throws if there is none, or if it could be one of several.
std::string find_mpi_library();

/// The library for GPU buffers that Cray's compilers would link beside `mpi_library`, and without
/// which its `MPI_Init` aborts. Empty for another MPI, and if GPU support is off.
std::string cray_gpu_library(const std::string& mpi_library);
