// One rank of `hookcheck mpi`: the job check in the mode `only`, in a program that does no more.
#include "rank.hpp"

#include <sys/shm.h>

#include <hookcheck/detail/self_check/job_check.hpp>

#include "../cli/commands.hpp"
#include "interfaces.hpp"
#include "launcher.hpp"

namespace {

using namespace hookcheck::detail;

/// A way counts where something imports its call, and any program may be run on this MPI.
void import_every_way() {
  for (const address function :
       {address_of(&malloc), address_of(&free), address_of(&calloc), address_of(&realloc),
        address_of(&posix_memalign), address_of(&mmap), address_of(&munmap), address_of(&mremap),
        address_of(&madvise), address_of(&shmat), address_of(&shmdt), address_of(&sbrk)}) {
    __asm__ volatile("" : : "r"(function));
  }
}

/// The library is to look linked: to the report and its cures, and to whatever MPI starts.
void restore_preloads(arena& memory, text library) {
  const text all = variable("LD_PRELOAD");
  if (same(all, library)) {
    unsetenv("LD_PRELOAD");
  } else if (all.size() > library.size() &&
             same(after(all, all.size() - library.size()), library)) {
    setenv("LD_PRELOAD", copy(memory, {all.data(), all.size() - library.size() - 1}).data(), 1);
  }
}

/// The version is its own first line, without runs of white space.
mpi_library describe_library(arena& memory) {
  static char banner[1 << 14];  // twice MPICH's MPI_MAX_LIBRARY_VERSION_STRING
  int size = 0;
  if (dlsym(RTLD_DEFAULT, "MPI_Get_library_version") != nullptr)
    call_mpi("MPI_Get_library_version", banner, &size);
  text rest = banner;
  writer version{memory};
  for (text line = take_until(rest, "\n,"); !line.empty();) {
    const text word = take_until(line, " \t");
    if (!word.empty()) version.separate(" ");
    version.add(word);
  }
  const char* const path = loaded_mpi().dli_fname;
  return {path == nullptr ? "" : path, version.result()};
}

/// Why the library that is loaded cannot be used; empty if it can.
text obstacle(arena& memory) {
  if (loaded_mpi().dli_fbase != nullptr && loaded_interface() == nullptr)
    return "its binary interface is neither Open MPI's nor MPICH's, nor the standard ABI; compile "
           "examples/mpi_self_check.c with it, and run that with --hookcheck";
  for (const char* name : needed_calls) {
    if (dlsym(RTLD_DEFAULT, name) == nullptr)
      return format(memory, "it could not be loaded, or is no MPI library: there is no {}", {name});
  }
  // There its `MPI_Init` may end the process, with a message about something else.
  if (is_open_mpi() && is_under_hydra() && !has_pmix_server())
    return "it is Open MPI's, and the launcher is MPICH's or Intel MPI's";
  return "";
}

text one_line(arena& memory, const char* pattern, pieces values) {
  return format(memory, "hookcheck: {}\n", {printable(memory, format(memory, pattern, values))});
}

/// A library may do without the plugin, and reach Slurm through Slurm's own libpmi. But one that
/// cannot may end the process in `MPI_Init`, so this is the last moment to say it.
void warn_of_missing_plugin(arena& memory, const launch& launched) {
  // Every rank says it, since the first to die may end the others.
  if (launched.missing_plugin.empty() || launched.size < 2) return;
  complain(
      memory,
      "srun lacks the PMI plugin for this MPI; if the job does not start, add --mpi={} to srun",
      {launched.missing_plugin});
}

void start_mpi(arena& memory, const mpi_library& library, const options& asked) {
  const watchdog limit{asked.time_limit,
                       one_line(memory,
                                "MPI_Init of {} did not return within {} s; is this its own "
                                "launcher? --time-limit sets that time",
                                {library.path, asked.time_limit}),
                       status_error_found};
  call_mpi("MPI_Init", nullptr, nullptr);
}

/// The verdict stands, whatever the library does at its end. libfabric's rxm can crash there.
void end_mpi(const options& asked, int status) {
  static const int verdict = status;
  struct sigaction leave {};
  leave.sa_handler = [](int /*number*/) {
    write_all(STDERR_FILENO, "hookcheck: MPI_Finalize has crashed; the report stands\n");
    _exit(verdict);
  };
  for (const int fault : {SIGSEGV, SIGBUS, SIGABRT}) sigaction(fault, &leave, nullptr);
  const watchdog limit{asked.time_limit,
                       "hookcheck: MPI_Finalize did not return; the report stands\n", status};
  call_mpi("MPI_Finalize");
}

template <class Handle>
int check(arena& memory, const mpi_constants<Handle>& known, const mpi_library& library,
          const launch& launched, const options& asked, const inspection* early,
          bool failed_early) {
  world<Handle> all{known};
  const lent_mpi mpi{all.collectives(), library};
  if (launched.size <= mpi.job.size) return *check_job(asked, early, failed_early, mpi);
  const text advice = launched.missing_plugin.empty()
                          ? "it is not this launcher's library"
                          : format(memory, "add --mpi={} to srun", {launched.missing_plugin});
  complain(memory, "the launcher started {} ranks, and {} sees {}: {}",
           {launched.size, library.path, mpi.job.size, advice});
  return status_bad_input;
}

}  // namespace

int main(int argc, char** argv) {
  import_every_way();
  arena memory;
  if (argc != 2) {
    complain(memory, "this is a part of `hookcheck mpi`; start that", {});
    return status_bad_input;
  }
  text libraries = argv[1];
  restore_preloads(memory, libraries);
  if (const text reason = obstacle(memory); !reason.empty()) {
    complain(memory, "cannot use {}: {}", {take_until(libraries, ":"), reason});
    return status_bad_input;
  }
  int none = 0;
  options asked = kept_options(memory, read_options(none, nullptr));
  asked.chosen = mode::only;
  if (asked.output.empty()) asked.output = "-";
  const mpi_library library = describe_library(memory);
  inspection* early = inspect_as_asked(nullptr, asked);
  const bool failed = early != nullptr && print_early_findings(*early, asked);

  const launch launched = read_launch(library.version);
  warn_of_missing_plugin(memory, launched);
  start_mpi(memory, library, asked);
  const int status = with_constants(loaded_interface(), [&](const auto& known) {
    return check(memory, known, library, launched, asked, early, failed);
  });
  end_mpi(asked, status);
  return status;
}
