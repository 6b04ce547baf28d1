/* Loops that meet an element which was never set, in whatever instructions the compiler chooses.
 * With a second argument all elements but the one behind the loop are set, and it divides 0 by 0.
 */
#define _GNU_SOURCE
#include <fenv.h>
#include <math.h>
#include <stdlib.h>

#define KERNEL(name, type, step)                                                              \
  __attribute__((noinline)) static void name(type* restrict out, const type* in, int count) { \
    for (int at = 0; at < count; ++at) step;                                                  \
  }
KERNEL(add, double, out[at] += in[at + 1])
KERNEL(fuse, double, out[at] = out[at] * in[at] + in[at + 1])
KERNEL(compare, double, out[at] = in[at + 1] > 1 ? 2 : 3)
KERNEL(root, double, out[at] = sqrt(in[at + 1]))
KERNEL(scale, float, out[at] = 3 * in[at + 1])

int main(int argc, char** argv) {
  enum { count = 1000 };
  double* out = calloc(count, sizeof *out);
  double* in = malloc((count + 2) * sizeof *in);
  const int kernel = atoi(argv[1]);
  for (int at = 0; at <= count; ++at) {
    if (at != 510 || argc > 2) in[at] = 0;
  }
  feenableexcept(FE_INVALID);
  if (kernel == 0) add(out, in, count);
  if (kernel == 1) fuse(out, in, count);
  if (kernel == 2) compare(out, in, count);
  if (kernel == 3) root(out, in, count);
  if (kernel == 4) scale((float*)out, (const float*)in, 2 * count);
  return out[5] * 0 / in[count] > 0;
}
