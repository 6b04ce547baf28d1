// Finding the MPI library that belongs to the launcher of this process.
#pragma once

#include <string>

/// The path of that library. It throws, with the places that it tried, if there is none.
std::string find_mpi_library();
