// A sum in a parallel region, of which a library gives each thread its share.
#include <omp.h>

#ifdef SHARE
int share(int count) {
  int sum = 0;
  for (int at = omp_get_thread_num(); at < count; at += omp_get_num_threads()) ++sum;
  return sum;
}
#endif

#ifdef REGION
int share(int count);

int REGION(void) {
  int sum = 0;
#pragma omp parallel num_threads(4) reduction(+ : sum)
  sum += share(1000);
  return sum == 1000 ? 0 : 3;
}

int fault_in_runtime(void) {
  omp_set_lock((omp_lock_t*)8);
  return 0;
}
#endif
