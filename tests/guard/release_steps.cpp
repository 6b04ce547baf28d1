// Steps for tests/subject. It is built as this release and as another, and STEP puts a word before
// each name.
#include <cstdlib>
#include <hookcheck/crash.hpp>
#include <hookcheck/guard.hpp>

namespace guard = hookcheck::guard;

extern "C" {

// The first copy that is loaded has it for all.
void* volatile handed_over;

int STEP(allocates)() { return (handed_over = guard::allocate(24)) == nullptr ? 1 : 0; }
int STEP(counts_one)() { return guard::current_usage().live_bytes == 24 ? 0 : 1; }
int STEP(counts_none)() { return guard::current_usage().live_bytes == 0 ? 0 : 1; }
int STEP(overruns)() { return static_cast<char*>(handed_over)[24] = 0; }
int STEP(installs)() { return hookcheck::crash::install() ? 0 : 1; }
int STEP(crashes)() { std::abort(); }

int STEP(frees)() {
  guard::deallocate(handed_over);
  return 0;
}
}
