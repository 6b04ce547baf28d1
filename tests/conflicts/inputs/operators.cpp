// Replacements of `new` and `delete`, and their users.
#include <cstdlib>
#include <new>
#include <string>

#ifdef ALIGNED_USER
struct alignas(64) wide {
  float values[16];
};
int main() {
  wide* volatile all = new wide[100];
  delete[] all;
}
#endif

#ifdef OVER_MALLOC
void* operator new(std::size_t size) { return std::malloc(size); }
void operator delete(void* block) noexcept { std::free(block); }
#endif

#ifdef SIZED
void operator delete(void* block, std::size_t) noexcept { std::free(block); }
#endif

// As in a module whose host hands it the allocator in a later call.
#ifdef NOT_READY
void* (*volatile hosts_allocate)(std::size_t);
void (*volatile hosts_free)(void*);
void* operator new(std::size_t size) { return hosts_allocate(size); }
void operator delete(void* block) noexcept { hosts_free(block); }
void operator delete(void* block, std::size_t) noexcept { hosts_free(block); }
extern "C" int get_ready() {
  hosts_allocate = std::malloc;
  hosts_free = std::free;
  return 0;
}
#endif

// The runtime's own code makes the string grow, and the caller's frees it.
#ifdef USER
extern "C" int work() {
  long* volatile number = new long;
  delete number;
  std::string words(100, 'x');
  words.reserve(3000);
  return 0;
}
#endif

#ifdef MAIN
int main() { return work(); }
#endif
