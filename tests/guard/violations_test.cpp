// What a handler is told, within this process.
#include <hookcheck/guard.hpp>

#include <catch2/catch.hpp>

#include <algorithm>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "scenario.hpp"

namespace {

namespace guard = hookcheck::guard;
using guard::violation_kind;
using namespace scenarios;

std::vector<guard::violation> seen;
std::string last_report;

struct listening {
  listening() {
    seen.clear();
    guard::set_violation_handler([](const guard::violation& found) {
      guard::deallocate(guard::allocate(10));
      seen.push_back(found);
      last_report = found.report;
    });
  }
  ~listening() { guard::set_violation_handler(nullptr); }
};

/// There must have been just one since the last call.
guard::violation only(violation_kind kind, const void* block) {
  INFO(last_report);
  REQUIRE(seen.size() == 1);
  const guard::violation found = seen[0];
  seen.clear();
  CHECK(found.kind == kind);
  CHECK(found.block == block);
  return found;
}

void flush_quarantine(std::size_t size) {
  for (int step = 0; step < 100; ++step) guard::deallocate(guard::allocate(size));
}

}  // namespace

TEST_CASE_METHOD(listening,
                 "a zero in any byte of either canary is seen, and none inside the block") {
  const std::size_t alignment = GENERATE(16U, 64U);
  for (std::ptrdiff_t size = 0; size < 40; ++size) {
    for (std::ptrdiff_t offset = -8; offset < size + 8; ++offset) {
      char* block = bytes(guard::allocate(static_cast<std::size_t>(size), alignment));
      write_zero(block + offset);
      guard::deallocate(block);
      if (offset >= 0 && offset < size) {
        REQUIRE(seen.empty());
        continue;
      }
      const guard::violation found =
          only(offset < 0 ? violation_kind::underflow : violation_kind::overflow, block);
      CHECK(found.offset == offset);
      CHECK(found.damaged_bytes == 1);
      CHECK(found.size == static_cast<std::size_t>(size));
      CHECK(found.alignment == alignment);
    }
  }
}

TEST_CASE_METHOD(listening, "canaries widen with the block") {
  for (const std::ptrdiff_t size : {800, 4096, 8000, 30001, 65535}) {
    for (const std::ptrdiff_t offset : {-size / 64 - 1, size + size / 22, size + 40}) {
      char* block = bytes(guard::allocate(static_cast<std::size_t>(size)));
      write_zero(block + std::max(offset, -std::max<std::ptrdiff_t>(16, size / 64)));
      guard::deallocate(block);
      only(offset < 0 ? violation_kind::underflow : violation_kind::overflow, block);
    }
  }
}

TEST_CASE_METHOD(listening, "an overrun of any size and distance names the right block, once") {
  std::mt19937_64 random{21};
  const auto below = [&](std::size_t bound) { return random() % bound; };
  for (int trial = 0; trial < 400; ++trial) {
    const std::size_t size = 1 + below(std::size_t{16} << below(18));
    const bool is_array = size >= 64 << 10;
    std::vector<char*> blocks(is_array ? 3 : 24);
    for (char*& block : blocks) block = bytes(guard::allocate(size));
    std::sort(blocks.begin(), blocks.end());
    const std::size_t index = below(blocks.size() - 1);
    char* const faulty = blocks[index];
    // Beyond its canary an overrun must stay within the slab, and within the blocks of this test.
    const auto stride = static_cast<std::size_t>(blocks[index + 1] - faulty);
    const bool has_neighbour =
        stride < size + size / 4 + 80 &&
        std::adjacent_find(blocks.begin(), blocks.end(), [&](char* one, char* next) {
          return static_cast<std::size_t>(next - one) < stride;
        }) == blocks.end();
    const bool is_upwards = below(3) != 0;
    const std::size_t reach = is_array ? size : size < 600 ? 8 : size / (is_upwards ? 24 : 72);
    const bool is_long = !is_array && is_upwards && has_neighbour && below(2) == 0;
    const std::size_t distance = is_long ? 0 : below(reach);
    const std::size_t length = 1 + below(is_long ? stride - 1 : reach - distance);
    INFO(size << " bytes, " << length << " written at a distance of " << distance);
    std::memset(opaque(is_upwards ? faulty + size + distance : faulty - distance - length), 0,
                length);
    std::shuffle(blocks.begin(), blocks.end(), random);
    if (below(2) == 0) guard::verify();
    for (char* block : blocks) guard::deallocate(block);
    const guard::violation found =
        only(is_upwards ? violation_kind::overflow : violation_kind::underflow, faulty);
    CHECK((found.size == size && found.allocated_at != nullptr));
  }
}

TEST_CASE_METHOD(listening, "a block that is handed out again holds no poison") {
  for (const std::size_t size : {5U, 24U, 100U, 3000U, 100000U}) {
    for (int round = 0; round < 300; ++round) {
      char* block = bytes(guard::allocate(size));
      REQUIRE(std::string(block, size).find("\xdb\xdb\xdb\xdb") == std::string::npos);
      guard::deallocate(std::memset(block, 1, size));
    }
  }
}

TEST_CASE_METHOD(listening, "verify names a block that is never freed, and only once") {
  char* block = bytes(guard::allocate(GENERATE(13U, 3000000U)));
  CHECK(guard::verify() == 0);
  write_zero(block - 1);
  CHECK(guard::verify() == 1);
  const guard::violation found = only(violation_kind::underflow, block);
  CHECK((found.allocated_at != nullptr && found.freed_at == nullptr));
  CHECK(guard::verify() == 0);
}

TEST_CASE_METHOD(listening, "a write to either end of a freed block is seen") {
  const std::size_t size = GENERATE(1U, 13U, 24U, 64U, 1000U, 100000U, 40000000U);
  const std::size_t offset =
      GENERATE_COPY(std::size_t{0}, std::min<std::size_t>(size - 1, 31), size - 1);
  const bool by_verify = GENERATE(false, true);
  char* block = bytes(guard::allocate(size));
  guard::deallocate(block);
  REQUIRE(guard::verify() == 0);
  write_zero(block + offset);
  if (by_verify) CHECK(guard::verify() == 1);
  flush_quarantine(std::min<std::size_t>(size, 5000));
  const guard::violation found = only(violation_kind::use_after_free, block);
  CHECK(found.offset == static_cast<std::ptrdiff_t>(offset));
  CHECK(found.size == size);
  CHECK((found.allocated_at != nullptr && found.freed_at != nullptr));
}

TEST_CASE_METHOD(listening, "a second free is seen from any thread, and after the quarantine") {
  void* block = guard::allocate(200);
  std::thread{[=] { guard::deallocate(block); }}.join();
  guard::deallocate(block);
  CHECK(only(violation_kind::double_free, block).freed_at != nullptr);
  CHECK(guard::reallocate(block, 10) == nullptr);
  only(violation_kind::double_free, block);

  block = guard::allocate(200);
  guard::deallocate(block);
  flush_quarantine(40);
  guard::deallocate(block);
  only(violation_kind::double_free, block);
}

TEST_CASE_METHOD(listening, "a wild pointer is refused without being touched") {
  for (const std::uintptr_t wild :
       {0x10UL, 0x1001UL, 0x7000deadbee0UL, 0xdbdbdbdbdbdbdbd0UL, ~0UL}) {
    guard::deallocate(reinterpret_cast<void*>(wild));
    CHECK(only(violation_kind::invalid_free, reinterpret_cast<void*>(wild)).size == 0);
  }
}

TEST_CASE_METHOD(listening, "a pointer into a block names that block, which stays whole") {
  char* block = bytes(guard::allocate(3000000));
  for (const std::ptrdiff_t offset : {-16, 1, 16, 2999999}) {
    guard::deallocate(block + offset);
    CHECK(only(violation_kind::invalid_free, block).offset == offset);
  }
  guard::deallocate(block);
  CHECK(seen.empty());
}

TEST_CASE_METHOD(listening, "a pointer to the end of a block is not taken for its neighbour") {
  std::vector<char*> blocks(100);
  for (char*& block : blocks) block = bytes(guard::allocate(32));
  for (char* block : blocks) {
    guard::deallocate(block + 31);
    only(violation_kind::invalid_free, block);
  }
}

TEST_CASE_METHOD(listening, "the allocator checks the count that it is given back") {
  guard::allocator<int> source;
  source.deallocate(source.allocate(4), 4);
  CHECK(seen.empty());
  int* numbers = source.allocate(4);
  source.deallocate(numbers, 5);
  only(violation_kind::mismatched_free, numbers);
  CHECK_THAT(last_report, Catch::Contains("16 bytes") && Catch::Contains("as one of 20"));
}

TEST_CASE_METHOD(listening, "a block that grew in place is guarded at its new end") {
  void* moved = guard::reallocate(guard::allocate(9000), 9001);
  char* block = bytes(guard::reallocate(moved, 9002));
  REQUIRE(block == moved);
  write_zero(block + 9002);
  guard::deallocate(block);
  CHECK(only(violation_kind::overflow, block).size == 9002);
}
