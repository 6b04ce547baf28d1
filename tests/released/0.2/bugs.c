/* A program that knows nothing of hookcheck, with the bug that its argument names. */
#include <stdlib.h>
#include <string.h>

int main(int argc, char** argv) {
  const char* bug = argc > 1 ? argv[1] : "";
  char* volatile block = malloc(2000);
  char* volatile nowhere = NULL;
  /* NOLINTBEGIN(clang-analyzer-*): these are the bugs */
  if (strcmp(bug, "overflow") == 0 || strcmp(bug, "damage") == 0) block[2000] = 1;
  if (strcmp(bug, "underflow") == 0) block[-1] = 1;
  if (strcmp(bug, "null") == 0 || strcmp(bug, "damage") == 0) *nowhere = 1;
  if (strcmp(bug, "invalid-free") == 0) block += 16;
  free(block);
  if (strcmp(bug, "use-after-free") == 0) block[0] = 1;
  if (strcmp(bug, "double-free") == 0) free(block);
  return 0;
  /* NOLINTEND(clang-analyzer-*) */
}
