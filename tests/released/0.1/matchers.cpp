// Every name that release 0.1 has for Catch2.
#include <hookcheck/catch2.hpp>

TEST_CASE("the matchers and the scope") {
  using namespace hookcheck::catch2;
  const hookcheck::report now = hookcheck::inspect();
  const report_matcher clean = is_clean();
  CHECK_THAT(now, clean);
  CHECK_THAT(now, has_live_layer("glibc"));
  for (const char* id : {"split-heap", "misaligned-allocation", "shadowed-allocator",
                         "dangling-hook", "lost-events", "displaced-hook", "patch-overrun",
                         "bypassed-cuda-hook", "known-defect", "legacy-mpi-heap", "dead-hook"}) {
    CHECK_THAT(now, !has_finding(id));
  }
  const guard_scope guarded;
  hookcheck::guard::deallocate(hookcheck::guard::allocate(8));
}
