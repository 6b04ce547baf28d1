// How `hookcheck mpi` starts the program that is one rank: hookcheck-mpi LIBRARIES, with those
// at the end of LD_PRELOAD. The loader then gives them the place that they have in a linked
// program. The MPI library is the first of them.
#pragma once

inline constexpr const char* rank_program = "hookcheck-mpi";
