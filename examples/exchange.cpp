// A vector grows while its first part is on the way. Alone it seems to work, for now.
#include <mpi.h>

#include <vector>

struct halo {
  explicit halo(std::size_t size) : cells(size, 1.5) {}

  void start() { MPI_Isend(cells.data(), 20000, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &request); }
  void grow() { cells.resize(2 * cells.size()); }
  void finish() { MPI_Wait(&request, MPI_STATUS_IGNORE); }

  std::vector<double> cells;
  MPI_Request request = MPI_REQUEST_NULL;
};

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  halo edge{20000};
  if (rank == 0) {
    edge.start();
    edge.grow();
    edge.finish();
  } else if (rank == 1) {
    MPI_Recv(edge.cells.data(), 20000, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
}
