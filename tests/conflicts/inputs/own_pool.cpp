// A plugin with a C interface, and a pool of its own. It may count in shared memory.
#include <sys/mman.h>

#include <cstddef>
#include <cstdio>

namespace {

#ifdef IS_SHARED
constexpr int sharing = MAP_SHARED;
#else
constexpr int sharing = MAP_PRIVATE;
#endif

auto* const used = static_cast<std::size_t*>(
    mmap(nullptr, 4096, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0));
alignas(16) char pool[1 << 20];

}  // namespace

void* operator new(std::size_t size) {
  *used += (size + 15) / 16 * 16;
  return pool + sizeof pool - *used;
}
void operator delete(void* /*block*/) noexcept {}
void operator delete(void* /*block*/, std::size_t /*size*/) noexcept {}

extern "C" int work() {
  int* volatile one = new int;
  delete one;
  std::printf("%zu bytes\n", *used);
  return 0;
}
