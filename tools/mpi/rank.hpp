// How `hookcheck mpi` starts the program that is one rank: hookcheck-mpi LIBRARY, with that library
// at the end of LD_PRELOAD. The loader then gives it the place that it has in a linked program.
#pragma once

inline constexpr const char* rank_program = "hookcheck-mpi";

/// Each launcher's variable for the size of the job. That of an outer one, such as Slurm around
/// `mpirun`, comes later.
inline constexpr const char* job_size_variables[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                                     "MV2_COMM_WORLD_SIZE", "FLUX_JOB_SIZE",
                                                     "SLURM_STEP_NUM_TASKS"};
