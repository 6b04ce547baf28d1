// model SEED STEPS [uncounted]: random operations on four threads, which also trade blocks, checked
// against a model that is only a list of what each block should hold. With THROUGH_RUNTIME, half of
// the blocks come from `malloc` and `new`.
#include <hookcheck/guard.hpp>

#include <malloc.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <random>
#include <thread>

#include "scenario.hpp"

namespace {

namespace guard = hookcheck::guard;
using namespace scenarios;

enum class source { wrapper, malloc, array_new };

struct entry {
  unsigned char* data = nullptr;
  std::size_t size = 0;
  std::size_t alignment = 0;
  source from = source::wrapper;
  unsigned char value = 0;
};

using shelf = std::array<entry, 100>;

bool holds(const entry& block, std::size_t count) {
  return count == 0 ||
         (block.data[0] == block.value && std::memcmp(block.data, block.data + 1, count - 1) == 0);
}

void release(entry& block) {
  EXPECT(holds(block, block.size));
  if (block.from == source::wrapper) guard::deallocate(block.data);
  if (block.from == source::malloc) std::free(block.data);
  if (block.from == source::array_new)
    ::operator delete[](block.data, std::align_val_t{block.alignment});
  block = {};
}

class player {
 public:
  player(unsigned long seed, shelf& own) : random_(seed), own_(own) {}

  void step() {
    entry& block = own_[below(own_.size())];
    const std::size_t choice = below(1000);
    if (choice == 0) {
      EXPECT(guard::verify() == 0);
    } else if (block.data == nullptr) {
      allocate(block);
    } else if (choice < 500) {
      release(block);
    } else if (choice < 800 && block.from != source::array_new) {
      resize(block);
    } else {
      const std::lock_guard<std::mutex> lock{market_lock};
      std::swap(block, market[below(market.size())]);
    }
  }

  static inline shelf market;

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }

  std::size_t any_size() {
    const std::size_t choice = below(100);
    if (choice < 15) return std::size_t{64} << below(7);  // where mimalloc 2.0.9 misaligns
    return below(choice < 45 ? 48 : choice < 90 ? 600 : choice < 99 ? 9000 : 400000);
  }

  void paint(entry& block, void* data) {
    EXPECT(is_aligned(data, block.alignment));
    block.data = static_cast<unsigned char*>(data);
    block.value = static_cast<unsigned char>(below(256));
    std::memset(data, block.value, block.size);
  }

  void allocate(entry& block) {
    block.size = any_size();
    block.alignment = below(3) == 0 ? std::size_t{1} << below(14) : 16;
    void* data = nullptr;
#ifdef THROUGH_RUNTIME
    if (below(2) == 0) block.from = below(2) == 0 ? source::malloc : source::array_new;
#endif
    if (block.from == source::malloc) {
      if (block.size == 0) block.alignment = 16;  // Valgrind 3.24 objects to memalign of nothing
      data =
          block.alignment == 16 ? std::malloc(block.size) : memalign(block.alignment, block.size);
      EXPECT(malloc_usable_size(data) >= block.size);
    } else if (block.from == source::array_new) {
      data = ::operator new[](block.size, std::align_val_t{block.alignment});
    } else if (below(4) == 0) {
      data = guard::allocate_zeroed(1, block.size, block.alignment);
      block.data = static_cast<unsigned char*>(data);
      EXPECT(data != nullptr && holds(block, block.size));
    } else {
      data = guard::allocate(block.size, block.alignment);
    }
    paint(block, data);
  }

  void resize(entry& block) {
    const std::size_t size = 1 + (below(2) == 0 ? any_size() : block.size + below(200));
    void* data = block.from == source::malloc ? std::realloc(block.data, size)
                                              : guard::reallocate(block.data, size);
    if (block.from == source::malloc) block.alignment = 1;  // `realloc` promises no more
    block.data = static_cast<unsigned char*>(data);
    EXPECT(data != nullptr && holds(block, std::min(size, block.size)));
    block.size = size;
    paint(block, data);
  }

  static inline std::mutex market_lock;
  std::mt19937_64 random_;
  shelf& own_;
};

std::array<shelf, 4> shelves;

void play_round(unsigned long seed, unsigned long steps) {
  std::array<std::thread, shelves.size()> threads;
  for (std::size_t index = 0; index < threads.size(); ++index) {
    threads[index] = std::thread{[=] {
      player self{seed * shelves.size() + index, shelves[index]};
      for (unsigned long step = 0; step < steps; ++step) self.step();
    }};
  }
  for (std::thread& each : threads) each.join();
}

template <class Visit>
void for_each_block(Visit visit) {
  const auto look = [&](shelf& blocks) {
    for (entry& block : blocks) {
      if (block.data != nullptr) visit(block);
    }
  };
  for (shelf& blocks : shelves) look(blocks);
  look(player::market);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const bool counted = argc == 3;
  const unsigned long seed = std::strtoul(argv[1], nullptr, 10);
  // The second round's threads take over the records and the blocks of the first's.
  for (unsigned long round = 0; round < 2; ++round)
    play_round(2 * seed + round, std::strtoul(argv[2], nullptr, 10));

  const guard::usage before = guard::current_usage();
  guard::usage expected{};
  for_each_block([&](entry& block) {
    ++expected.live_blocks;
    expected.live_bytes += block.size;
    release(block);
  });
  const guard::usage after = guard::current_usage();
  EXPECT(expected.live_blocks > 100 && guard::verify() == 0);
  if (!counted) return 0;
  EXPECT(before.live_blocks - after.live_blocks == expected.live_blocks);
  EXPECT(before.live_bytes - after.live_bytes == expected.live_bytes);
  EXPECT(before.peak_bytes >= before.live_bytes);
#ifndef THROUGH_RUNTIME
  EXPECT(after.live_blocks == 0 && after.live_bytes == 0);
#endif
}
