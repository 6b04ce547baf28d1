// MPI jobs on the guest's verbs device, and what must hold between their data and their findings.
#pragma once

#include <support/run.hpp>

namespace device {

using support::words;

/// For one job. It takes a few seconds, and many times that where the emulator shares its CPU.
inline constexpr std::chrono::seconds patience{400};

struct stack {
  std::string library;   ///< the end of its programs' names
  std::string launcher;  ///< empty for one rank, which sends to itself through the device
  std::string setup;
  std::string options = {};  ///< of `hookcheck run`

  stack with(const std::string& lines) const {
    return {library, launcher, setup + lines + "\n", options};
  }
  stack guarded() const { return {library, launcher, setup, " --guard"}; }
};

stack mpich();
stack open_mpi_4();
stack open_mpi_5();
stack intel_mpi();
/// Each rank has a host name of its own, so that no MPI takes shared memory.
stack on_two_hosts(stack mpi);

// Lines for `with`.
extern const std::string over_ucx;
extern const std::string over_ofi;       ///< libfabric gets its events from Open MPI's patcher
extern const std::string over_memhooks;  ///< libfabric patches by itself

/// Steps of `ways`: each by which a hook can see memory leave.
extern const std::string every_way;

struct job {
  support::outcome done;
  words wrong;  ///< the ways after which the receiver got other bytes than were sent
  std::vector<support::finding> alarms;
};

/// Runs `program`, as "ways init munmap", under `hookcheck run`.
job run(const stack& mpi, const std::string& program);

/// Nothing is wrong or said, though the stack has a cache: a raw system call leaves that stale.
void expect_health(const stack& mpi, const std::string& steps = "init");

/// What `run --repair` must leave of a fault.
enum class repaired : unsigned char {
  wholly,     ///< right data, and no error
  not_at_all  ///< the same wrong ways, and the error
};

/// Just the `wrong` ways deliver wrong data, and an error names the call behind each of them. Each
/// cure that is printed, applied alone, brings right data and silence. It returns the broken job.
job expect_fault(const words& wrong, repaired extent, const stack& mpi, const std::string& program);

}  // namespace device
