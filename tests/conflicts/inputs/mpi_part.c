// The library that starts MPI, or one that expects it to be running.
#include <mpi.h>

#ifdef STARTS
int start(void) { return MPI_Init(0, 0); }
int end(void) { return MPI_Finalize(); }
#else
int ask(void) {
  int rank = -1;
  return MPI_Comm_rank(MPI_COMM_WORLD, &rank);
}
#endif
