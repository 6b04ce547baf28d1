// A library with a static allocator whose names are hidden.
#include <cstdlib>
#include <cstring>

namespace {

[[gnu::noinline]] int read_through(const int* volatile cell) { return *cell; }

}  // namespace

extern "C" {

int free_own_block() {
  std::free(std::malloc(1));
  return 0;
}

int free_block_of_libc() {
  free_own_block();
  std::free(strdup("grid"));
  return 0;
}

int have_plain_bug() { return read_through(nullptr) + 1; }
}
