// Messages over the device, from rank 0 to the last rank. A job of one rank sends to itself, and
// the tests set MPI up so that such a message crosses the device too.
#pragma once

#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <cstring>

namespace messages {

/// From `smallest` on, every MPI as the tests set it up registers a buffer and does not copy it.
inline constexpr int smallest = 320 << 10;
inline constexpr int largest = 1 << 20;

inline int rank() {
  int own = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &own);
  return own;
}

inline int receiver() {
  int count = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  return count - 1;
}

/// All ranks and the device share one emulated CPU, so nobody may spin.
inline void wait_for(MPI_Request& request) {
  for (int done = 0; done == 0; sched_yield()) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

inline char inbox[largest];

#ifdef ONE_SIDED
/// The window is never freed, since the pages behind it never change.
inline void transfer(void* buffer, int size) {
  static MPI_Win window = MPI_WIN_NULL;
  if (window == MPI_WIN_NULL)
    MPI_Win_create(inbox, largest, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  if (rank() == 0) MPI_Put(buffer, size, MPI_BYTE, receiver(), 0, size, MPI_BYTE, window);
  MPI_Win_fence(0, window);
}
#else
inline void transfer(void* buffer, int size) {
  MPI_Request sending = MPI_REQUEST_NULL;
  MPI_Request receiving = MPI_REQUEST_NULL;
  if (rank() == receiver()) MPI_Irecv(inbox, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &receiving);
  if (rank() == 0) MPI_Isend(buffer, size, MPI_BYTE, receiver(), 0, MPI_COMM_WORLD, &sending);
  wait_for(sending);
  wait_for(receiving);
}
#endif

/// Every rank calls it. Rank 0 fills `buffer` with `letter` and sends it; the receiver returns
/// whether other bytes came.
inline bool arrives_wrong(void* buffer, int size, char letter) {
  if (rank() == 0) std::memset(buffer, letter, static_cast<std::size_t>(size));
  transfer(buffer, size);
  return rank() == receiver() &&
         (inbox[0] != letter || !std::equal(inbox + 1, inbox + size, inbox));
}

}  // namespace messages
