// large_blocks CASE: one pattern of large blocks. programs.py measures it from outside.
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

// NOLINTBEGIN(clang-analyzer-unix.Malloc): the process ends
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

char* checked(void* block) {
  if (block == nullptr) std::abort();
  return static_cast<char*>(block);
}

void grow_under_limit() {
  const rlimit limit{1000 * mebibyte, 1000 * mebibyte};
  setrlimit(RLIMIT_AS, &limit);
  char* block = nullptr;
  for (std::size_t size = 100; size <= 700; size += 100)
    block = checked(std::realloc(block, size * mebibyte));
}

void shrink() {
  char* block = checked(std::malloc(8 * mebibyte));
  for (std::size_t step = 1; step <= 3000; ++step)
    block = checked(std::realloc(block, 8 * mebibyte - 8 * step));
}

void append(std::size_t count) {
  char* block = nullptr;
  for (std::size_t size = 8; size <= 8 * count; size += 8) {
    block = checked(std::realloc(block, size));
    block[size - 1] = 1;
  }
}

void free_on_threads() {
  mallopt(M_MMAP_THRESHOLD, mebibyte);
  std::vector<std::thread> threads(32);
  std::mutex turn;
  pthread_barrier_t all;
  pthread_barrier_init(&all, nullptr, 32);
  for (std::thread& each : threads) {
    each = std::thread{[&] {
      {
        const std::lock_guard<std::mutex> held{turn};
        std::free(std::memset(checked(std::malloc(30 * mebibyte)), 1, 30 * mebibyte));
      }
      pthread_barrier_wait(&all);
    }};
  }
  for (std::thread& each : threads) each.join();
}

void free_past_budget() {
  for (int count = 0; count < 17000; ++count) checked(std::malloc(5000));
  std::free(checked(std::calloc(1000, mebibyte)));
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view name = argc == 2 ? argv[1] : "";
  if (name == "limit") {
    grow_under_limit();
  } else if (name == "untouched") {
    checked(std::realloc(checked(std::calloc(1000, mebibyte)), 1000 * mebibyte + 4096));
  } else if (name == "shrink") {
    shrink();
  } else if (name == "append" || name == "append-ten-times") {
    append(name == "append" ? 30000 : 300000);
  } else if (name == "threads") {
    free_on_threads();
  } else if (name == "past-budget") {
    free_past_budget();
  } else {
    return 2;
  }
}
// NOLINTEND(clang-analyzer-unix.Malloc)
