// Every C++ name that release 0.1 has for MPI.
#include <cstdio>
#include <hookcheck/mpi.hpp>

int main(int argc, char** argv) {
  const hookcheck::mpi::early_look early = hookcheck::mpi::before_init(argc, argv);
  MPI_Init(&argc, &argv);
  const std::optional<int> world = hookcheck::mpi::self_check(early);
  const std::optional<int> again = hookcheck::mpi::self_check(early, MPI_COMM_WORLD);
  MPI_Finalize();
  std::printf("code %d\n", world == again ? world.value_or(-1) : 9);
}
