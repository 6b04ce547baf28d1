// Someone else's program, whose build asks for the compiled form.
#include <hookcheck/crash.hpp>
#include <hookcheck/guard.hpp>
#include <hookcheck/hookcheck.hpp>

#ifndef HOOKCHECK_COMPILED
#error "the build has not defined HOOKCHECK_COMPILED"
#endif

int main(int argc, char** argv) {
  if (auto code = hookcheck::self_check(argc, argv)) return *code;
  hookcheck::guard::deallocate(hookcheck::guard::allocate(8));
  return hookcheck::crash::install() && hookcheck::guard::current_usage().peak_bytes == 8 ? 0 : 1;
}
