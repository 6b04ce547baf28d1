// An I/O profiler that wraps `mmap`, and takes its records from the heap.
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

namespace {

bool is_recording = false;
void* volatile kept = nullptr;

}  // namespace

extern "C" {

void* mmap(void* where, std::size_t size, int access, int flags, int file, off_t offset) noexcept {
  if (is_recording) kept = std::calloc(1, 1 << 16);
  return reinterpret_cast<void*>(syscall(SYS_mmap, where, size, access, flags, file, offset));
}

int record_large_blocks() {
  is_recording = true;
  for (int round = 0; round < 200; ++round) kept = std::malloc(1 << 20);
  return 0;
}

int record_on_thread() {
  pthread_t thread;
  const auto work = [](void*) { return record_large_blocks(), static_cast<void*>(nullptr); };
  return pthread_create(&thread, nullptr, work, nullptr) + pthread_join(thread, nullptr);
}
}
