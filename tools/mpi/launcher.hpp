// What the launcher has told a rank, and what to change if the library does not hear it.
#pragma once

#include <dlfcn.h>

#include <hookcheck/detail/sys/process.hpp>

#include "interfaces.hpp"

inline bool is_under_hydra() { return hookcheck::detail::is_set("MPI_LOCALNRANKS"); }

inline bool has_pmix_server() { return hookcheck::detail::is_set("PMIX_RANK"); }

/// Whether `srun` has started this rank itself, and not the daemon of another launcher.
inline bool is_under_srun() {
  using hookcheck::detail::is_set;
  return is_set("SLURM_STEP_NUM_TASKS") && !is_under_hydra() && !is_set("OMPI_COMM_WORLD_SIZE") &&
         !is_set("MV2_COMM_WORLD_SIZE") && !is_set("FLUX_JOB_SIZE");
}

/// The value of `srun --mpi=` for the library that is loaded and gives this `version`. Empty if
/// `srun` did not start this rank, or has that plugin already.
inline hookcheck::detail::text missing_srun_plugin(hookcheck::detail::text version) {
  using hookcheck::detail::is_set;
  if (!is_under_srun()) return "";
  if (version.find("CRAY") != hookcheck::detail::text::npos)
    return is_set("PALS_APID") ? "" : "cray_shasta";
  if (is_open_mpi() || dlsym(RTLD_DEFAULT, "PMIx_Init") != nullptr)
    return has_pmix_server() ? "" : "pmix";
  return is_set("PMI_FD") ? "" : "pmi2";
}

struct launch {
  int size;
  hookcheck::detail::text missing_plugin;
};

/// For before `MPI_Init`, in which Intel MPI sets some of Hydra's variables itself.
inline launch read_launch(hookcheck::detail::text version) {
  return {static_cast<int>(hookcheck::detail::launcher_size()), missing_srun_plugin(version)};
}
