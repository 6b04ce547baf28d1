// It is built twice, so that one library can take the other's place exactly.
#include <cstdlib>

// NOLINTBEGIN(clang-analyzer-unix.Malloc)
extern "C" char* make(std::size_t size) {
  auto* volatile block = static_cast<char*>(std::malloc(size));
  return block;
}

namespace {

/// With the variable set, it frees much after the guard's last check.
[[gnu::destructor]] void work_at_the_end() {
  static void* blocks[1000];
  for (int round = 0; std::getenv("WORK_AT_THE_END") != nullptr && round < 2000; ++round) {
    for (void*& block : blocks) block = std::malloc(round % 100 == 0 ? 70000 : 200);
    for (void* block : blocks) {
      if (block == nullptr) std::abort();
      std::free(block);
    }
  }
}

}  // namespace
// NOLINTEND(clang-analyzer-unix.Malloc)
