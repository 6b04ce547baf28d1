// A wrapper around glibc's heap, which ends the process at any call after `close_heap`.
#include <unistd.h>

#include <cstddef>

namespace {

bool is_closed = false;

void enter() {
  if (is_closed) _exit(9);
}

}  // namespace

extern "C" {

void* __libc_malloc(std::size_t size);
void __libc_free(void* block);

void* malloc(std::size_t size) { return enter(), __libc_malloc(size); }
void free(void* block) { enter(), __libc_free(block); }

int close_heap() {
  is_closed = true;
  return 0;
}
}
