// A solver's library, which is built for each MPI, and a layer that translates MPICH's calls.
#include <mpi.h>

#ifdef TRANSLATES
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int MPI_Comm_rank(MPI_Comm /*only_ever_world*/, int* rank) {
  return PMPI_Comm_rank(MPI_COMM_WORLD, rank);
}
#else
extern "C" int ask_for_rank() {
  int rank = -1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}
#endif
