// Registers a buffer as libibverbs does, and starts a worker that allocates.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void register_buffer(char* buffer, size_t size) {
  const uintptr_t first = (uintptr_t)buffer & ~(uintptr_t)4095;
  if (getenv("RDMAV_FORK_SAFE") != NULL)
    madvise((void*)first, (uintptr_t)buffer + size - first, MADV_DONTFORK);
}

int main(int argc, char** argv) {
  const char* how = argv[argc - 1];
  char* volatile padding = malloc(20000);
  char* volatile buffer = malloc(strcmp(how, "mapped") == 0 ? 1 << 20 : 10000);
  if (strcmp(how, "forks-first") != 0)
    register_buffer(buffer, strcmp(how, "mapped") == 0 ? 1 << 20 : 10000);
  if (fork() == 0) {
    if (strcmp(how, "wild") == 0) *(volatile char*)0x100000 = 1;
    char* volatile block = malloc(3000);
    block[0] = buffer[0];
    _exit(0);
  }
  int status = 0;
  wait(&status);
  return status == 0 ? 0 : 3;
}
