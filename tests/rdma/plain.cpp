// A program with nothing but `malloc`, messages and `free`, at glibc's default tuning.
#include <cstdio>
#include <cstdlib>

#include "messages.hpp"

int main() {
  MPI_Init(nullptr, nullptr);
  const bool speaks = messages::rank() == messages::receiver();
  if (speaks) std::puts("MPI_Init has returned"), std::fflush(stdout);
  // MPI allocates for a new connection, which would lie on the heap above the first block.
  static char greeting[messages::largest];
  int wrong = messages::arrives_wrong(greeting, messages::largest, 'g') ? 1 : 0;
  for (char step = 1; step <= 5; ++step) {
    void* blocks[3];
    for (void*& block : blocks) {
      block = std::malloc(messages::largest);
      wrong += messages::arrives_wrong(block, messages::largest, step) ? 1 : 0;
    }
    for (void* block : blocks) std::free(block);
  }
  if (speaks) std::printf("%d of 15 messages differ\nwrong:%s\n", wrong, wrong != 0 ? " trim" : "");
  std::fflush(stdout);
  MPI_Finalize();
}
