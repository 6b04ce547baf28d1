// An allocator whose `free` runs a hook while it holds its own lock, as glibc does when it trims
// the heap under UCX. The hook frees a guarded block; coming back into this `free` would be a
// deadlock.
#include <hookcheck/guard.hpp>

#include "scenario.hpp"

extern "C" void __libc_free(void* block);

namespace {

bool is_locked = false;
void* for_the_hook[40];
std::size_t left = 0;

}  // namespace

extern "C" void free(void* block) noexcept {
  EXPECT(!is_locked);
  is_locked = true;
  if (left != 0) hookcheck::guard::deallocate(for_the_hook[--left]);
  __libc_free(block);
  is_locked = false;
}

int main() {
  for (const std::size_t size : {500U, 10000U}) {
    for (void*& block : for_the_hook) block = hookcheck::guard::allocate(size);
    left = 40;
    static void* blocks[20000];  // so many that slabs go back
    for (void*& block : blocks) block = hookcheck::guard::allocate(size);
    for (void* block : blocks) hookcheck::guard::deallocate(block);
    EXPECT(left == 0 && hookcheck::guard::current_usage().live_blocks == 0);
  }
}
