// churn COUNT: sends that many blocks of the heap, beside threads that allocate on it and trim it.
#include <malloc.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "messages.hpp"

int main(int /*argc*/, char** argv) {
  // One heap for all threads, which shrinks at every chance.
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_TOP_PAD, 0);
  mallopt(M_TRIM_THRESHOLD, 0);
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);
  constexpr int size = 12 << 10;
  static char greeting[size];
  int wrong = messages::arrives_wrong(greeting, size, 'g') ? 1 : 0;

  // Gaps for what MPI allocates while a block is in use.
  static void* gaps[64];
  for (void*& gap : gaps) gap = std::malloc(200 << 10);
  for (std::size_t index = 0; index < 64; index += 2) std::free(gaps[index]);

  std::atomic<bool> stop{false};
  std::atomic<int> trims{0};
  const auto churn = [&](std::size_t step) {
    for (std::size_t round = 0; !stop; ++round, usleep(20000)) {
      void* block = std::malloc((1 + round * step % 7) << 18);
      const long top = syscall(SYS_brk, 0L);  // UCX's `sbrk(0)` sets the break, and would race
      std::free(block);
      if (round % 8 == 0) malloc_trim(0);
      trims += syscall(SYS_brk, 0L) < top ? 1 : 0;
    }
  };
  std::thread threads[] = {std::thread{churn, 1}, std::thread{churn, 3}};
  const int count = static_cast<int>(std::strtol(argv[1], nullptr, 10));
  static char* filled[100];
  int fillers = 0;
  for (int sent = 0; sent < count; ++sent) {
    // Only its end is sent. A block beneath something that MPI has allocated is left there.
    constexpr std::size_t whole = 2 << 20;
    auto* block = static_cast<char*>(std::malloc(whole));
    while (fillers < 100 &&
           syscall(SYS_brk, 0L) > reinterpret_cast<long>(block + whole + (64 << 10))) {
      filled[fillers++] = block;
      block = static_cast<char*>(std::malloc(whole));
    }
    wrong += messages::arrives_wrong(block + whole - size, size, static_cast<char>('a' + sent % 26))
                 ? 1
                 : 0;
    std::free(block);
  }
  stop = true;
  for (char* block : filled) std::free(block);
  for (std::thread& each : threads) each.join();
  std::printf("%d of %d messages differ, beside %d trims\nwrong:%s\n", wrong, count, trims.load(),
              wrong != 0 ? " trim" : "");
  std::fflush(stdout);
  MPI_Finalize();
  return trims > 0 ? 0 : 1;
}
