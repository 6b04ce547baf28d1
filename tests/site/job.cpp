// job none|overrun|crash|overrun-and-hang: an MPI job whose last rank commits that bug.
#include <mpi.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

void fill(volatile char* block, int count) {
  for (int index = 0; index < count; ++index) block[index] = 1;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const std::string asked = argc == 2 ? argv[1] : "none";
  const std::string bug = rank + 1 == size ? asked : "none";

  char* block = static_cast<char*>(std::malloc(40));
  fill(bug == "crash" ? nullptr : block, bug.rfind("overrun", 0) == 0 ? 41 : 40);
  int sum = 0;
  MPI_Allreduce(&size, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) std::printf("the sum is %d\n", sum);
  std::fflush(stdout);
  while (asked == "overrun-and-hang") pause();
  std::free(block);
  return MPI_Finalize();
}
