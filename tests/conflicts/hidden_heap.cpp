// A library with a static allocator whose names are hidden.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <string>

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

int free_libc_block_twice() {
  auto* release = reinterpret_cast<void (*)(void*)>(dlsym(RTLD_DEFAULT, "__libc_free"));
  char* block = strndup(std::string(2000, 'x').c_str(), 2000);
  release(block);
  release(block);
  return 0;
}

int have_plain_bug() { return read_through(nullptr) + 1; }
}
