// exchange BYTES PENDING: what one exchange with itself takes a rank, while that many other
// requests are pending. It prints nanoseconds, the least of many short runs, and its peak of memory
// in KiB.
#include <mpi.h>
#include <sys/resource.h>

#include <cstdio>
#include <string>

#include "../timing.hpp"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  MPI_Init(&argc, &argv);
  std::vector<char> in(std::stoul(argv[1]));
  std::vector<char> out(in.size());
  // Receives that wait on a communicator of their own cost MPI's matching nothing.
  MPI_Comm aside = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_SELF, &aside);
  std::vector<std::vector<char>> blocks(std::stoul(argv[2]), std::vector<char>(8));
  std::vector<MPI_Request> pending(blocks.size());
  for (std::size_t index = 0; index < blocks.size(); ++index)
    MPI_Irecv(blocks[index].data(), 8, MPI_CHAR, 0, 0, aside, &pending[index]);

  constexpr int rounds = 10000;
  const std::size_t middle = in.size() / 2;
  double least = 1e9;
  for (int run = 0; run < 40; ++run) {
    least = std::min(least, milliseconds([&] {
                       for (int round = 0; round < rounds; ++round) {
                         MPI_Request requests[2];
                         MPI_Irecv(&in[middle], 8, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &requests[0]);
                         MPI_Isend(&out[middle], 8, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &requests[1]);
                         MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
                       }
                     }));
  }
  for (MPI_Request& each : pending) {
    MPI_Send(out.data(), 8, MPI_CHAR, 0, 0, aside);
    MPI_Wait(&each, MPI_STATUS_IGNORE);
  }
  rusage used{};
  getrusage(RUSAGE_SELF, &used);
  std::printf("%.1f %ld\n", least * 1e6 / rounds, used.ru_maxrss);
  MPI_Finalize();
}
