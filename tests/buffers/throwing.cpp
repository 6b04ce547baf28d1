// On two ranks: errors of MPI become exceptions, which free the buffers of the calls that failed.
#include <mpi.h>

#include <cstdio>
#include <stdexcept>
#include <vector>

// NOLINTBEGIN(clang-analyzer-*,cert-dcl50-cpp): the calls fail on purpose, and MPI sets the
// signature
static void raise_error(MPI_Comm* /*group*/, int* /*code*/, ...) {
  throw std::runtime_error("MPI");
}

int main() {
  MPI_Init(nullptr, nullptr);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(raise_error, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int caught = 0;
  // There is no rank 99, and the other's message is too long.
  for (const int peer : {99, 1 - rank}) {
    try {
      std::vector<int> in(2);
      const int out[4] = {};
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Irecv(in.data(), 2, MPI_INT, peer, 0, MPI_COMM_WORLD, &request);
      MPI_Send(out, 4, MPI_INT, peer, 0, MPI_COMM_WORLD);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    } catch (const std::runtime_error&) {
      ++caught;
    }
  }
  MPI_Finalize();
  if (caught == 2) std::printf("rank %d: done\n", rank);
}
// NOLINTEND(clang-analyzer-*,cert-dcl50-cpp)
