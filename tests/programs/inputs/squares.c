#include <stdio.h>

int main(void) {
  int total = 0;
  for (int each = 1; each <= 100; ++each) total += each * each;
  printf("total %d\n", total);
  return 0;
}
