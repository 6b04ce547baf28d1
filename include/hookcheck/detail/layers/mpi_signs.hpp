// How any MPI, its network libraries and its launcher show in a backtrace.
#pragma once

#include "../stack/names.hpp"
#include "mpi_families.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline bool is_in_mpi(const frame& one) {
  return matches("libmpi* mca_*", library_of(one)) ||
         matches("MPI_* PMPI_* mpi_* pmpi_* ompi_*", one.function);
}

/// Beside those that have a descriptor.
inline bool is_in_network_library(const frame& one) {
  return matches("libibverbs* libmlx* libhcoll*", library_of(one));
}

/// From 5.12 on, Linux gives a child its own copy of registered pages, and no mark is needed.
inline constexpr cure without_fork_marks =
    command("unset RDMAV_FORK_SAFE IBV_FORK_SAFE FI_EFA_FORK_SAFE; export UCX_IB_FORK_INIT=no",
            "only from Linux 5.12 on; before that, a fork then spoils the parent's buffers");

inline constexpr text launchers =
    "mpirun mpirun.* mpirun_rsh mpiexec mpiexec.* orterun orted prterun prte prted oshrun "
    "hydra_pmi_proxy srun";

inline bool is_launchers(const frame& one) {
  return matches(launchers, library_of(one)) ||
         matches("orterun orte_daemon orte_submit_* orte_rmaps_* prte_rmaps_* HYD_* HYDU_*",
                 one.function);
}

/// MPICH's handles are integers, which other MPI libraries take for pointers.
inline constexpr const mpi_family& integer_handle_family = mpich_family;

inline bool is_near_world_handle(address fault) { return fault >> 12 == 0x44000; }

/// Those of datatypes, operations, requests and the like.
inline bool is_near_other_handle(address fault) {
  const address page = fault >> 12;
  return page == 0x4c000 || page == 0x4c001 || page == 0x58000 || page == 0x54000 ||
         page == 0x1c000;
}

HOOKCHECK_DETAIL_PLAIN_END
