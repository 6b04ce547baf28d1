/* A job that has a receive for any message posted while the job check runs. */
#include <mpi.h>
/* The order matters. */
#include <hookcheck/hookcheck.h>

int main(int argc, char** argv) {
  MPI_Request request;
  MPI_Status status;
  int word = 0;
  int code = 0;
  int was_matched = 0;
  hookcheck_mpi_before_init(&argc, argv);
  MPI_Init(&argc, &argv);
  MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  code = hookcheck_mpi_self_check(MPI_COMM_WORLD);
  MPI_Test(&request, &was_matched, &status);
  if (!was_matched) MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Finalize();
  return was_matched ? 3 : code;
}
