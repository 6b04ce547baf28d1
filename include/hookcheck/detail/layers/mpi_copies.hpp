// Two MPI libraries, or one and the stubs that a serial build has in place of MPI.
#pragma once

#include "../stack/names.hpp"
#include "mpi_families.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// It answers by itself. A profiler, a binding or a translator has a way to pass calls on.
inline bool is_mpi_stub(const elf_image& image) {
  return (defines(image, "MPI_Comm_size") || defines(image, "mpi_comm_size_")) &&
         !defines(image, mpi_library_symbol) &&
         !any_slot(image, [&](const char* name, address /*cell*/) {
           return matches("MPI* PMPI* mpi_* pmpi_* ompi_* dlsym dlvsym", name) &&
                  !defines(image, name);
         });
}

inline bool is_mpi_or_stub(const elf_image& image) {
  return mpi_family_of(image) != nullptr || is_mpi_stub(image);
}

/// Open MPI's `MPI_Initialized` waits for a start that is under way, so its variable is read:
/// an `int` from release 4 on, and a `bool` before. MPICH's function only loads a flag.
inline bool is_mpi_started(const object& copy) {
  if (const address flag = find_address(copy.image, "ompi_mpi_initialized"))
    return load(*pointer_at<const char>(flag)) != 0;
  if (!defines(copy.image, "MPIR_Err_create_code"))
    return exported_int(copy, "ompi_mpi_state") != 0;
  int flag = 0;
  if (const address ask = find_address(copy.image, "PMPI_Initialized"))
    pointer_at<int(int*)>(ask)(&flag);
  return flag != 0;
}

inline bool has_same_mpi_interface(const object& copy, const object& other) {
  const mpi_family* family = mpi_family_of(copy.image);
  return family != nullptr && family == mpi_family_of(other.image);
}

inline constexpr symbol_name mpi_symbols[] = {mpi_library_symbol, "MPI_Init", "mpi_init_"};

inline constexpr shared_runtime mpi_runtime = [] {
  shared_runtime it{};
  it.name = "MPI";
  it.finding = "mixed-mpi";
  it.level = severity::error;
  it.symbols = mpi_symbols;
  it.is_copy = is_mpi_or_stub;
  it.is_stub = is_mpi_stub;
  it.starts =
      "MPI_Init MPI_Init_thread MPI_Session_init PMPI_Init PMPI_Init_thread mpi_init_ "
      "mpi_init_thread_ mpi_init_f08_ mpi_init_thread_f08_";
  it.asks =
      "MPI_Comm_* MPI_Barrier MPI_Bcast MPI_All* MPI_Reduce MPI_Send MPI_Recv MPI_Isend MPI_Irecv "
      "PMPI_Comm_rank mpi_comm_* mpi_barrier_* mpi_bcast_* mpi_all* mpi_reduce_* mpi_send_* "
      "mpi_recv_* mpi_isend_* mpi_irecv_*";
  it.bindings = mpi_bindings;
  it.starts_once = true;
  it.is_started = is_mpi_started;
  it.can_replace = has_same_mpi_interface;
  it.risk = "an MPI that nobody has started ends the job at its first call";
  it.rebuild = "build {} against the program's MPI, and bundle no copy of that";
  return it;
}();

HOOKCHECK_DETAIL_PLAIN_END
