// The stubs that a serial build has in place of MPI, and steps that call them through its slots.
#include <signal.h>

extern "C" {

int MPI_Init(int* /*argc*/, char*** /*argv*/) { return 0; }
int MPI_Finalize() { return 0; }

int start_mpi() { return MPI_Init(nullptr, nullptr); }
int end_mpi() { return MPI_Finalize(); }

int end_mpi_by_signal() {
  signal(SIGBUS, [](int) { MPI_Finalize(); });
  return raise(SIGBUS);
}
}
