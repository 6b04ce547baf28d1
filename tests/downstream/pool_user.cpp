// A program that cuts its arrays from a pool, and annotates that.
#include <sys/mman.h>

#include <hookcheck/annotate.hpp>
#include <map>
#include <random>

#include "../guard/scenario.hpp"

using namespace scenarios;
using namespace hookcheck::annotate;

namespace {

constexpr std::size_t room = 1 << 20;
constexpr std::size_t gap = 16;
alignas(16) char static_memory[room];

char* map(int protection, void* place = nullptr) {
  return bytes(mmap(place, room, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

/// The first argument says where the pool lies.
struct bump_pool {
  bump_pool() { pool_created(memory, room, gap); }

  char* take(std::size_t size) {
    char* block = memory + used + gap;
    used += gap + size;
    pool_allocated(memory, block, size);
    return block;
  }

  char* memory = std::strcmp(arguments[0], "heap") == 0     ? bytes(std::malloc(room))
                 : std::strcmp(arguments[0], "static") == 0 ? static_memory
                                                            : map(PROT_READ | PROT_WRITE);
  std::size_t used = 0;
};

void overflow() {
  bump_pool pool;
  char* first = pool.take(800);  // [overflow]
  char* second = pool.take(800);
  std::memset(first, 0, 808);
  pool_freed(pool.memory, second, 800);
  std::_Exit(3);
}

void overflow_before_next() {
  bump_pool pool;
  write_zero(pool.take(800) + 800);  // [overflow-before-next]
  pool.take(800);
}

void overflow_never_freed() {
  write_zero(bump_pool{}.take(800) + 800);  // [overflow-never-freed]
}

void underflow() {
  bump_pool pool;
  pool.take(800);
  write_zero(pool.take(800) - 1);  // [underflow]
  pool_destroyed(pool.memory, room);
}

void overflow_before_reset() {
  bump_pool pool;
  write_zero(pool.take(800) + 800);  // [overflow-before-reset]
  pool.used = 0;
  if (arguments[1] != nullptr) pool_created(pool.memory, room, gap);
  pool.take(900);
}

/// The inner pool has the outer one's address.
void overflow_beside_inner() {
  bump_pool pool;
  pool_allocated(pool.memory, pool.memory, 4096);
  pool.used = 4096;
  pool_created(pool.memory, 4096, 8);
  pool_allocated(pool.memory, pool.memory + 8, 100);
  char* outer = pool.take(800);  // [overflow-beside-inner]
  pool_freed(pool.memory, pool.memory + 8, 100);
  if (arguments[1] != nullptr) pool_freed(pool.memory, pool.memory, 4096);
  write_zero(outer + 800);
}

void overflow_in_inner() {
  bump_pool pool;
  char* inner = pool.take(4096);
  pool_created(inner, 4096, 8);
  pool_allocated(inner, inner + 8, 800);  // [overflow-in-inner]
  write_zero(inner + 808);
  pool_freed(pool.memory, inner, 0);
}

void cleared_at_reset() {
  bump_pool pool;
  for (std::size_t round = 1; round < 9; ++round) {
    for (std::size_t count = round % 3; count < 3; ++count)
      std::memset(pool.take(100 * round), 1, 100 * round);
    std::memset(pool.memory, 0, round % 2 == 0 ? room : pool.used);
    pool.used = 0;
  }
}

void double_free() {
  bump_pool pool;
  char* block = pool.take(800);         // [double-free]
  pool_freed(pool.memory, block, 800);  // [first free]
  pool_freed(pool.memory, block, 0);
}

void invalid_free() {
  bump_pool pool;
  pool_freed(pool.memory, pool.take(800) + 8, 792);  // [invalid-free]
}

/// Blocks come and go at any place. The pool keeps no gap of its own beside some, and links the
/// free ones.
void churn() {
  const bump_pool pool;
  std::mt19937 random{24};
  std::map<char*, std::size_t> live;
  for (int step = 0; step < 20000; ++step) {
    char* const place = pool.memory + random() % 20000;
    const std::size_t size = 1 + random() % 300;
    auto next = live.lower_bound(place);
    if (next != live.begin() && std::prev(next)->first + std::prev(next)->second > place) --next;
    if (next == live.end() || next->first >= place + size) {
      pool_allocated(pool.memory, place, size);
      std::memset(place, 1, live[place] = size);
      continue;
    }
    for (std::size_t at = 0; at < next->second; ++at) EXPECT(next->first[at] == 1);
    pool_freed(pool.memory, next->first, next->second);
    std::memset(next->first, 2, next->second);
    live.erase(next);
  }
}

void nested_and_reset() {
  bump_pool pool;
  for (std::size_t round = 1; round < 50; ++round) {
    pool.used = 0;
    char* inner = pool.take(1000 + 8 * round);
    pool_created(inner, 1000, 8);
    pool_allocated(inner, inner + 8 * round, 100);
    std::memset(inner + 8 * round, 1, 100);
    if (round % 2 == 0) pool_freed(pool.memory, inner, 1000 + 8 * round);
    pool.take(0);
    std::memset(pool.take(50), 1, 50);
  }
}

/// As a device's memory is to the host.
void untouchable() {
  char* memory = map(PROT_NONE);
  pool_created(memory, room, gap);
  pool_allocated(memory, memory + gap, 800);
  pool_allocated(memory, memory + 8192, 800);
  pool_freed(memory, memory + gap, 800);
}

void abandoned() {
  for (const bool is_mapped : {false, true}) {
    char* memory = is_mapped ? map(PROT_READ | PROT_WRITE) : bytes(std::malloc(2000));
    pool_created(memory, 2000, gap);
    pool_allocated(memory, memory + gap, 800);
    is_mapped ? static_cast<void>(munmap(memory, room)) : std::free(memory);
    if (is_mapped) map(PROT_READ | PROT_WRITE, memory);
    for (int round = 0; round < 200; ++round) std::free(std::memset(std::malloc(2000), 1, 2000));
  }
}

}  // namespace

int main(int argc, char** argv) {
  return play(argc, argv,
              {{"overflow", overflow},
               {"overflow-before-next", overflow_before_next},
               {"overflow-never-freed", overflow_never_freed},
               {"overflow-before-reset", overflow_before_reset},
               {"overflow-beside-inner", overflow_beside_inner},
               {"overflow-in-inner", overflow_in_inner},
               {"cleared-at-reset", cleared_at_reset},
               {"underflow", underflow},
               {"double-free", double_free},
               {"invalid-free", invalid_free},
               {"churn", churn},
               {"nested-and-reset", nested_and_reset},
               {"untouchable", untouchable},
               {"abandoned", abandoned}});
}
