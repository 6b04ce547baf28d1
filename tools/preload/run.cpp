// What `hookcheck run` puts into a program. It inspects at start-up, around the start and before
// the end of MPI, and at exit. It defines no entry point that hookcheck traces.
#include <hookcheck/detail/self_check/self_check.hpp>

#include "seen_findings.hpp"

namespace {

using namespace hookcheck;
using namespace hookcheck::detail;

inspection* latest = nullptr;
long first_process = 0;
bool busy = false;

/// Prints the findings that are new. With `whole`, and HOOKCHECK=report, it prints all else too.
void inspect_now(bool whole) {
  // A child of `fork` may hold locks that no thread of its own will release.
  if (process_id() != first_process || __atomic_exchange_n(&busy, true, __ATOMIC_ACQUIRE)) return;
  const errno_keeper keep_errno;
  static const options asked = [] {
    int none = 0;
    return read_options(none, nullptr);
  }();
  inspection* now = asked.chosen == mode::off ? nullptr : run_inspection(latest);
  if (now != nullptr) {
    release(latest);
    latest = now;
    arena memory;
    result news = without_ignored(memory, now->outcome, asked);
    const list<finding> all = news.findings;
    const bool full = whole && prints_everything(asked);
    news.findings = {};
    for (const finding& each : all) {
      if ((full || each.level != severity::note) && is_first_sighting(each))
        news.findings.push(memory, each);
    }
    if (full || !news.findings.empty())
      deliver(memory, asked, render_as_asked(memory, news, asked, full));
  }
  __atomic_store_n(&busy, false, __ATOMIC_RELEASE);
}

/// A profiler's `MPI_Init` calls `PMPI_Init`, so only the outermost call inspects.
template <class... Arguments>
int around(const char* name, bool starts, Arguments... arguments) {
  static int depth = 0;
  const address next = next_definition(name);
  if (next == 0) return 1;  // someone looked the name up to learn whether there is an MPI
  if (depth++ == 0) inspect_now(false);
  const int status = pointer_at<int(Arguments...)>(next)(arguments...);
  if (--depth == 0 && starts) {
    if (const address renew = next_definition("hookcheck_run_renew_crash_handler"))
      pointer_at<void()>(renew)();
    inspect_now(true);
  }
  return status;
}

__attribute__((constructor)) void at_start() {
  first_process = process_id();
  inspect_now(true);
}

__attribute__((destructor)) void at_exit() { inspect_now(false); }

}  // namespace

// Some Fortran bindings call only the PMPI names.
extern "C" {

int MPI_Init(int* argc, char*** argv) { return around("MPI_Init", true, argc, argv); }
int PMPI_Init(int* argc, char*** argv) { return around("PMPI_Init", true, argc, argv); }

int MPI_Init_thread(int* argc, char*** argv, int wanted, int* given) {
  return around("MPI_Init_thread", true, argc, argv, wanted, given);
}

int PMPI_Init_thread(int* argc, char*** argv, int wanted, int* given) {
  return around("PMPI_Init_thread", true, argc, argv, wanted, given);
}

int MPI_Finalize() { return around("MPI_Finalize", false); }
int PMPI_Finalize() { return around("PMPI_Finalize", false); }
}

HOOKCHECK_DETAIL_ALLOW_PRELOAD
