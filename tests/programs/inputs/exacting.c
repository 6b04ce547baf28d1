/* A correct program that relies on alignment and on the usable size. It ends with 3 if let down. */
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>

int main(void) {
  for (size_t size = 16; size <= 4096; size *= 2) {
    for (int round = 0; round < 8; ++round) {
      void* volatile aligned = aligned_alloc(size, size);
      if ((uintptr_t)aligned % size != 0) return 3;
      if (round % 2 != 0) free(aligned);
    }
    void* plain = malloc(size);
    const size_t usable = malloc_usable_size(plain);
    if (usable < size || usable > size + 65536) return 3;
    free(plain);
  }
  return 0;
}
