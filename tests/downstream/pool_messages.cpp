// Two ranks send from a pool without gaps, whose first block begins where the pool does.
#include <mpi.h>

#include <hookcheck/annotate.hpp>
#include <string>
#include <vector>

using namespace hookcheck::annotate;

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const std::string bug = argv[1];
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::vector<double> memory(1000);
  std::vector<double> inbox(1000);
  double* const first = memory.data();
  double* const second = first + 100;
  pool_created(first, 8000);
  pool_allocated(first, first, 800);
  pool_allocated(first, second, 800);  // [allocated]
  pool_allocated(first, second + 100, 800);
  const auto exchange = [&](double* out, int count, double* in, int room) {
    MPI_Sendrecv(out, count, MPI_DOUBLE, 1 - rank, 0, in, room, MPI_DOUBLE, 1 - rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  };
  exchange(second, bug == "send-over" ? 101 : 100, inbox.data(), 1000);
  exchange(inbox.data(), bug == "receive-over" ? 101 : 100, second, 200);
  exchange(first, 1000, inbox.data(), 1000);

  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(second, 100, MPI_DOUBLE, 1 - rank, 1, MPI_COMM_WORLD, &request);
  pool_freed(first, bug == "free-in-flight" ? second : first, 800);
  MPI_Send(inbox.data(), 100, MPI_DOUBLE, 1 - rank, 1, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  pool_freed(first, second, 800);
  if (bug == "send-freed") exchange(second, 100, inbox.data(), 1000);
  pool_destroyed(first, 8000);
  exchange(second, 500, inbox.data(), 1000);
  return MPI_Finalize();
}
