/* arrays overrun|underrun|stale|none COUNT: all arrays come from one call of malloc. */
#include <stdlib.h>
#include <string.h>

#include "job.h"

#define APART __attribute__((noinline))

APART static double* make_array(long count) {
  double* array = calloc((size_t)count, sizeof *array);
  if (array == 0) abort();
  return array;
}

APART static void set(volatile double* array, long index) { array[index] = 1.5; /* [written] */ }

APART static void step(const char* bug, long count) {
  double* density = make_array(count);
  double* volatile energy = make_array(count); /* [allocated] */
  set(density, count - 1);
  set(energy, strcmp(bug, "overrun") == 0 ? count : strcmp(bug, "underrun") == 0 ? -1 : 0);
  free(energy);                                  /* [freed] */
  if (strcmp(bug, "stale") == 0) set(energy, 0); /* NOLINT(clang-analyzer-unix.Malloc) */
  free(density);
}

int main(int argc, char** argv) {
  const int is_last = begin_job();
  for (int turn = 0; argc == 3 && turn < 20; ++turn)
    step(is_last && turn == 7 ? argv[1] : "none", strtol(argv[2], 0, 10));
  end_job();
  return 0;
}
