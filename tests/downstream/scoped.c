/* A unit test in C. With an argument it leaks. */
#include <hookcheck/hookcheck.h>
#include <stdio.h>

int main(int argc, char** argv) {
  struct hookcheck_guard_scope* scope = hookcheck_guard_scope_begin();
  const size_t before = hookcheck_guard_current_usage().live_bytes;
  void* block = hookcheck_guard_allocate(800, 0); /* [leak] */
  printf("%s holds %d\n", argv[0], (int)(hookcheck_guard_current_usage().live_bytes - before));
  if (argc == 1) hookcheck_guard_deallocate(block);
  return !hookcheck_guard_scope_end(scope);
}
