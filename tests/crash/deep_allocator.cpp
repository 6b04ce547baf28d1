// A plugin that has a block of its own when the process dies.
#include <cstdlib>

extern "C" int allocate_and_abort() {
  static void* volatile block = std::malloc(100);
  if (block != nullptr) std::abort();
  return 1;
}
