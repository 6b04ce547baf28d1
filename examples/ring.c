/* Each rank waits for its neighbour's message before it sends its own. */
#include <mpi.h>

static void shift(double* value, int rank, int size) {
  double incoming = 0;
  MPI_Recv(&incoming, 1, MPI_DOUBLE, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
  MPI_Send(value, 1, MPI_DOUBLE, (rank + 1) % size, 0, MPI_COMM_WORLD);
  *value = incoming;
}

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  double value = 1;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  shift(&value, rank, size);
  return MPI_Finalize();
}
