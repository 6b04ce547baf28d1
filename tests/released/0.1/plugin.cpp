// Steps for tests/subject. It is built twice at -O0, with the headers of release 0.1 and with
// today's, and STEP puts `old_` or `new_` before each name.
#include <cstdio>
#include <hookcheck/crash.hpp>
#include <hookcheck/guard.hpp>
#include <hookcheck/hookcheck.hpp>
#include <string>

namespace guard = hookcheck::guard;

extern "C" {

// The first copy that is loaded has it for both.
void* volatile handed_over;

int STEP(inspects)() {
  const hookcheck::report first = hookcheck::inspect();
  hookcheck::report now = first;
  now = hookcheck::inspect(first);
  const bool is_described = hookcheck::to_text(now).find("malloc is glibc") != std::string::npos;
  return now.ok() && now.is_live("glibc") && !now.has_finding("split-heap") && is_described ? 0 : 1;
}

int STEP(allocates)() { return (handed_over = guard::allocate(24)) == nullptr ? 1 : 0; }
int STEP(counts_it)() { return guard::current_usage().live_bytes == 24 ? 0 : 1; }
int STEP(overruns)() { return static_cast<char*>(handed_over)[24] = 0; }
int STEP(frees)() { return guard::deallocate(handed_over), 0; }
int STEP(installs)() { return hookcheck::crash::install() ? 0 : 1; }
int STEP(crashes)() { std::abort(); }

int STEP(handles)() {
  guard::set_violation_handler([](const guard::violation& fault) {
    std::printf("kind %d at %td of %zu\n", static_cast<int>(fault.kind), fault.offset, fault.size);
  });
  return 0;
}
}
