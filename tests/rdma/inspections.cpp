// A thousand inspections on one thread, beside another that sends from fresh mappings.
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <hookcheck/hookcheck.hpp>
#include <thread>

#include "messages.hpp"

int main() {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
  std::atomic<bool> stop{false};
  std::atomic<int> sent{0};
  int wrong = 0;
  std::thread sender{[&] {
    // The emulator has one slow CPU, and most of it is to go to the inspections.
    setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), 5);
    for (; !stop; ++sent) {
      void* buffer = mmap(nullptr, messages::smallest, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      const auto letter = static_cast<char>('a' + sent % 26);
      wrong += messages::arrives_wrong(buffer, messages::smallest, letter) ? 1 : 0;
      munmap(buffer, messages::smallest);
    }
  }};
  while (sent == 0) usleep(10000);
  int alarms = 0;
  for (int round = 0; round < 1000; ++round) {
    const hookcheck::report now = hookcheck::inspect();
    if (now.errors() + now.warnings() != 0 && alarms++ == 0)
      std::fputs(hookcheck::to_text(now).c_str(), stderr);
  }
  // Else the inspections may have made no trial at all.
  const bool is_tried =
      hookcheck::to_json(hookcheck::inspect())
          .find("libfabric was told of each test page that was released") != std::string::npos;
  stop = true;
  sender.join();
  std::printf("%d messages, %d wrong, %d alarms\n", sent.load(), wrong, alarms);
  std::fflush(stdout);
  MPI_Finalize();
  return is_tried && sent > 10 && wrong == 0 && alarms == 0 ? 0 : 1;
}
