// Scenarios for a program that knows nothing of the guard, and runs under `hookcheck run --guard`.
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <vector>

#include "scenario.hpp"

// NOLINTBEGIN(clang-analyzer-*): the faults are deliberate
namespace {

using namespace scenarios;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

[[gnu::noinline]] char* make_block(std::size_t size) { return bytes(std::malloc(size)); }

template <class T>
[[gnu::noinline]] void bad_write(char* where, T value) {
  *reinterpret_cast<volatile T*>(opaque(where)) = value;
}

template <class T>
void overrun_with(T value) {
  char* block = make_block(10 * sizeof value);
  bad_write(block + 10 * sizeof value, value);
  std::free(block);
}

/// Far more blocks of one site and size than can have guard pages.
void crowd() {
  const long offset = std::strtol(arguments[0], nullptr, 10);
  std::vector<char*> blocks(200000);
  for (char*& block : blocks) block = make_block(24);
  char* const faulty = blocks[150000];
  if (offset != 0) bad_write<char>(faulty + offset, 1);
  for (char* block : blocks) {
    std::free(block);
    if (block == faulty && offset == 0) bad_write<char>(opaque(faulty), 1);
  }
}

void overrun_in_child() {
  if (fork() == 0) return overrun_with<char>(1);
  int status = 0;
  EXPECT(wait(&status) > 0 && status == SIGABRT);
}

/// Each of 16 threads has its own array at the same time, and the first to have it overruns it.
void overrun_private_array() {
  std::atomic<int> ready{0};
  std::vector<std::thread> threads;
  for (int index = 0; index < 16; ++index) {
    threads.emplace_back([&, index] {
      char* block = make_block(8008);
      ++ready;
      while (ready != 16) usleep(1000);
      if (index == 0) bad_write(block + 8008, 1.5);
      std::free(block);
    });
    while (ready == index) usleep(100);
  }
  for (std::thread& each : threads) each.join();
}

void long_underrun() {
  char* block = make_block(std::strtoul(arguments[0], nullptr, 10));
  for (long offset = -8; offset >= -8 * std::strtol(arguments[1], nullptr, 10); offset -= 8)
    bad_write(block + offset, 1.5);
  std::free(block);
}

void overrun_after_growth() {
  char* block = nullptr;
  for (std::size_t size = 8; size <= 80008; size += 8) block = bytes(std::realloc(block, size));
  bad_write(block + 80008, 1.5);
  std::free(block);
}

/// Three bugs, of which one comes a hundred times.
void three_bugs() {
  ::operator delete(opaque(::operator new[](16)));
  for (int step = opaque(0); step < 100; ++step) overrun_with(1.5);
  char* block = make_block(2000);
  std::free(opaque(block));
  std::free(block);
  std::puts("finished");
}

void overrun_each_step() {
  for (int step = opaque(0); step < 2000; ++step) {
    char* block = bytes(std::memset(make_block(mebibyte), 1, mebibyte));
    bad_write(block + mebibyte, 1.5);
    std::free(block);
  }
}

long resident_mebibytes(bool is_peak) {
  rusage used{};
  long pages[2] = {};
  std::FILE* file = std::fopen("/proc/self/statm", "r");
  EXPECT(getrusage(RUSAGE_SELF, &used) == 0 && std::fscanf(file, "%ld %ld", pages, pages + 1) == 2);
  std::fclose(file);
  return is_peak ? used.ru_maxrss / 1024 : pages[1] * getpagesize() >> 20;
}

void grow_near_limit() {
  const rlimit limit{1000 * mebibyte, 1000 * mebibyte};
  EXPECT(setrlimit(RLIMIT_AS, &limit) == 0);
  char* block = nullptr;
  for (std::size_t size = 100 * mebibyte; size <= 700 * mebibyte; size += 100 * mebibyte) {
    block = bytes(std::realloc(block, size));
    EXPECT(block != nullptr && (size == 100 * mebibyte || block[size - 101 * mebibyte] == 7));
    block[size - mebibyte] = 7;
  }
  bad_write<char>(block + 700 * mebibyte - (arguments[0] == nullptr ? 1 : 0), 1);
  std::free(block);
}

void untouched_stays_so() {
  std::vector<char*> others(17000);  // more than `thorough` has pages for
  for (char*& block : others) block = make_block(5000);
  const long before = resident_mebibytes(true);
  for (const std::size_t size : {7 * mebibyte, 1000 * mebibyte}) {
    std::vector<void*> blocks(size < 100 * mebibyte ? 30 : 1);
    for (void*& block : blocks) EXPECT(block = std::realloc(std::calloc(size, 1), size + 4096));
    EXPECT(resident_mebibytes(true) < before + 64);
    for (void* block : blocks) std::free(block);
  }
  EXPECT(resident_mebibytes(true) < before + 64);
}

void small_steps_rarely_copy() {
  char* block = nullptr;
  std::size_t copied = 0;
  const auto resize = [&](std::size_t size) {
    const auto before = reinterpret_cast<std::uintptr_t>(block);
    block = bytes(std::realloc(block, size));
    if (reinterpret_cast<std::uintptr_t>(block) % 4096 != before % 4096) copied += size;
    block[size - 1] = 1;
  };
  for (std::size_t size = 8; size <= 240000; size += 8) resize(size);
  for (std::size_t step = 0; step < 3000; ++step) resize(262144 + step % 2 * 16 - 8);
  for (std::size_t step = 0; step < 3000; ++step) resize(4 * mebibyte - 8 * step);
  EXPECT(copied < 100 * mebibyte);
  std::free(block);
}

/// Each of 32 threads does `work` in turn, and then they wait for `meanwhile`.
template <class Work, class Meanwhile>
void with_idle_threads(Work work, Meanwhile meanwhile) {
  std::atomic<int> turn{0};
  std::vector<std::thread> threads;
  for (int index = 0; index < 32; ++index) {
    threads.emplace_back([&] {
      work();
      ++turn;
      while (turn != 0) usleep(1000);
    });
    while (turn == index) usleep(100);
  }
  meanwhile();
  turn = 0;
  for (std::thread& each : threads) each.join();
}

void threads_free_arrays() {
  mallopt(M_MMAP_THRESHOLD, mebibyte);
  with_idle_threads(
      [] { std::free(opaque(std::memset(make_block(30 * mebibyte), 1, 30 * mebibyte))); },
      [] { EXPECT(resident_mebibytes(false) < 64); });
  EXPECT(resident_mebibytes(false) < 64);
}

void slabs_go_back() {
  const auto in_use = [] { return mallinfo2().uordblks / mebibyte; };
  const auto fill_slabs = [&](std::size_t count) {
    std::vector<char*> blocks(count);
    for (std::size_t index = 0; index < count; ++index) blocks[index] = make_block(index % 1000);
    EXPECT(in_use() >= count / 2500);
    for (char* block : blocks) std::free(block);
  };
  fill_slabs(200000);
  EXPECT(in_use() < 8);
  malloc_trim(0);
  EXPECT(in_use() < 2);
  // An ended thread's quarantine stays, and holds a few.
  with_idle_threads([&] { fill_slabs(20000); }, [] {});
  EXPECT(in_use() < 64);
}

void overread_after_threads() {
  with_idle_threads(
      [] {
        for (int step = 0; step < 450; ++step) std::free(make_block(100));
      },
      [] {});
  read_byte(make_block(800) + 800);
}

}  // namespace

int main(int argc, char** argv) {
  return play(argc, argv,
              {
                  {"double", [] { overrun_with(-0.25); }},
                  {"float", [] { overrun_with(2.5F); }},
                  {"int", [] { overrun_with(-42); }},
                  {"long", [] { overrun_with(123456L); }},
                  {"text", [] { std::strcpy(make_block(5), bytes(strdup("some \"words"))); }},
                  {"crowd", crowd},
                  {"child", overrun_in_child},
                  {"private", overrun_private_array},
                  {"long-underrun", long_underrun},
                  {"growth", overrun_after_growth},
                  {"three-bugs", three_bugs},
                  {"overrun-each-step", overrun_each_step},
                  {"quick-exit",
                   [] {
                     bad_write<char>(make_block(13) + (arguments[0] == nullptr ? 12 : 13), 1);
                     _exit(0);
                   }},
                  {"grow-near-limit", grow_near_limit},
                  {"untouched", untouched_stays_so},
                  {"small-steps", small_steps_rarely_copy},
                  {"threads-free-arrays", threads_free_arrays},
                  {"slabs-go-back", slabs_go_back},
                  {"overread-after-threads", overread_after_threads},
              });
}
// NOLINTEND(clang-analyzer-*)
