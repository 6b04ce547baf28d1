// A counter of memory, which has a header before each block and lacks the aligned calls. With
// CHECKS it knows its own blocks by a mark, and passes the others on.
#include <string.h>

void* __libc_malloc(size_t size);
void __libc_free(void* block);

static const size_t mark = 0x5eed5eed5eed5eed;

void* malloc(size_t size) {
  size_t* header = __libc_malloc(size + 16);
  if (header == NULL) return NULL;
  header[0] = size;
  header[1] = mark;
  return header + 2;
}

void free(void* block) {
  if (block == NULL) return;
#ifdef CHECKS
  if (((size_t*)block)[-1] != mark) return __libc_free(block);
#endif
  __libc_free((size_t*)block - 2);
}

void* calloc(size_t count, size_t size) {
  void* block = malloc(count * size);
  return block == NULL ? NULL : memset(block, 0, count * size);
}

void* realloc(void* old, size_t size) {
  void* block = malloc(size);
  if (old == NULL || block == NULL) return block;
  const size_t before = ((size_t*)old)[-2];
  memcpy(block, old, before < size ? before : size);
  free(old);
  return block;
}
