// The workloads. They call only the C library: compare.py decides what is behind it.
#include <benchmark/benchmark.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace {

/// xorshift64*: a library generator would cost as much as the allocator that is being measured.
class random_numbers {
 public:
  explicit random_numbers(int seed)
      : state_(0x2545f4914f6cdd1d + static_cast<std::uint64_t>(seed)) {}

  std::size_t below(std::size_t bound) {
    state_ ^= state_ >> 12;
    state_ ^= state_ << 25;
    state_ ^= state_ >> 27;
    return ((state_ * 0x2545f4914f6cdd1d) >> 32) * bound >> 32;
  }

 private:
  std::uint64_t state_;
};

void* small_block(random_numbers& random) {
  void* block = std::malloc(16 + random.below(512 - 16 + 1));
  *static_cast<volatile char*>(block) = 1;
  return block;
}

/// The most that the whole process has had resident.
void record_peak_memory(benchmark::State& state) {
  if (state.thread_index() != 0) return;
  std::ifstream status{"/proc/self/status"};
  for (std::string line; std::getline(status, line);) {
    if (line.rfind("VmHWM:", 0) == 0) state.counters["peak_kib"] = std::stod(line.substr(6));
  }
}

/// Replaces a random one of the thread's live blocks, of 16 to 512 bytes.
void small_churn(benchmark::State& state) {
  random_numbers random{state.thread_index()};
  std::vector<void*> live(static_cast<std::size_t>(state.range(0)));
  for (void*& block : live) block = small_block(random);
  for ([[maybe_unused]] auto step : state) {
    void*& block = live[random.below(live.size())];
    std::free(block);
    block = small_block(random);
  }
  record_peak_memory(state);
  for (void* block : live) std::free(block);
}

/// One thread allocates batches of small blocks, and the other frees them.
void freed_elsewhere(benchmark::State& state) {
  constexpr std::size_t batches = 8;
  constexpr std::size_t batch_size = 1000;
  static std::array<std::array<void*, batch_size>, batches> ring;
  static std::array<std::atomic<bool>, batches> is_full;
  const bool allocates = state.thread_index() == 0;
  random_numbers random{0};
  for (std::size_t turn = 0; state.KeepRunningBatch(batch_size); turn = (turn + 1) % batches) {
    while (is_full[turn].load(std::memory_order_acquire) == allocates) {
      std::this_thread::sleep_for(std::chrono::microseconds{20});  // waiting is no CPU time
    }
    for (void*& block : ring[turn]) {
      if (!allocates) std::free(block);
      if (allocates) block = small_block(random);
    }
    is_full[turn].store(allocates, std::memory_order_release);
  }
  record_peak_memory(state);
}

/// Replaces a random one of eight aligned arrays of 64 KiB to 8 MiB, and writes it once. How often
/// glibc trims its heap swings widely with the order of the sizes, so the argument is a seed.
void large_arrays(benchmark::State& state) {
  constexpr std::size_t least = 64 << 10;
  constexpr std::size_t most = 8 << 20;
  random_numbers random{static_cast<int>(state.range(0))};
  std::array<void*, 8> live{};
  for ([[maybe_unused]] auto step : state) {
    void*& array = live[random.below(live.size())];
    std::free(array);
    const std::size_t size = least + random.below(most - least + 1);
    if (posix_memalign(&array, 64, size) != 0) std::abort();
    std::memset(array, 1, size);
    benchmark::DoNotOptimize(array);
    benchmark::ClobberMemory();
  }
  record_peak_memory(state);
  for (void* array : live) std::free(array);
}

// Fixed counts, so that every allocator is given the very same requests.
BENCHMARK(small_churn)->Arg(10000)->Iterations(3000000)->Threads(1)->Threads(2);
BENCHMARK(small_churn)->Arg(10000)->Iterations(200000)->Threads(64);
BENCHMARK(small_churn)->Arg(100000)->Iterations(3000000)->Threads(1);
BENCHMARK(freed_elsewhere)->Iterations(1000000)->Threads(2);
BENCHMARK(large_arrays)->DenseRange(0, 99)->Iterations(500);

}  // namespace

BENCHMARK_MAIN();
