// Steps for a subject that is linked with an MPI library.
#include <mpi.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>

namespace {

constexpr int length = 1 << 16;
std::atomic<bool> stop{false};
pthread_t messenger;
long sent = 0;
long spoiled = 0;

int* map_buffer() {
  return static_cast<int*>(mmap(nullptr, 2 * length * sizeof(int), PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

// Each message has a fresh mapping, which is where a stale registration would show.
void* exchange_messages(void* /*unused*/) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int done = 0; done == 0; ++sent) {
    int* buffer = map_buffer();
    std::fill_n(buffer, length, static_cast<int>(sent));
    MPI_Sendrecv(buffer, length, MPI_INT, (rank + 1) % size, 0, buffer + length, length, MPI_INT,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    spoiled += std::equal(buffer, buffer + length, buffer + length) ? 0 : 1;
    munmap(buffer, 2 * length * sizeof(int));
    done = stop && sent >= 20 ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  }
  return nullptr;
}

}  // namespace

extern "C" {

int mpi_init() {
  int level = 0;
  return MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
}

int mpi_finalize() { return MPI_Finalize(); }

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 40200000
// These releases take leave of their launcher in `exit`. Without that it kills the other ranks.
void after_last_step() {
  int has_ended = 0;
  MPI_Finalized(&has_ended);
  if (has_ended != 0) std::exit(0);
}
#endif

int start_messages() { return pthread_create(&messenger, nullptr, exchange_messages, nullptr); }

int stop_messages() {
  stop = true;
  return pthread_join(messenger, nullptr) == 0 && sent > 0 && spoiled == 0 ? 0 : 1;
}
}
