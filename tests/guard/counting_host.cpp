// A program that counts its allocations in the usual way, around glibc's other names for them.
#include <cstddef>
#include <cstdio>

extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);
void __libc_free(void*);

static int aligned_blocks = 0;

void* malloc(std::size_t size) { return __libc_malloc(size); }
void* calloc(std::size_t count, std::size_t size) { return __libc_calloc(count, size); }
void* realloc(void* block, std::size_t size) { return __libc_realloc(block, size); }
void free(void* block) { __libc_free(block); }

void* memalign(std::size_t alignment, std::size_t size) {
  ++aligned_blocks;
  return __libc_memalign(alignment, size);
}
}

int main() {
  const int before = aligned_blocks;
  free(realloc(memalign(64, 100), 200));
  std::printf("%d\n", aligned_blocks - before);
}
