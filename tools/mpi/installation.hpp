// The MPI library of one installation. It is known by what it defines, whatever it is called.
#pragma once

#include <filesystem>
#include <hookcheck/detail/layers/mpi_families.hpp>
#include <vector>

using paths = std::vector<std::filesystem::path>;

/// Without links; empty if there is no such file.
std::filesystem::path resolved(const std::filesystem::path& path);

/// The folder of libc. A distribution may keep several MPIs there.
std::filesystem::path system_library_folder();

/// Where the installation that has `program` keeps libraries.
paths folders_beside(const std::filesystem::path& program);

/// The MPI library that a program would be linked with, from the first of `folders` that has any.
/// There are several if nothing tells them apart. A library that the launcher of `kind` cannot
/// start is passed over; with a null `kind`, any will do.
paths mpi_libraries_in(const paths& folders, const hookcheck::detail::mpi_family* kind);
