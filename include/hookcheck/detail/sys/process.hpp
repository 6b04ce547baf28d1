// Files, variables and limits of this process.
#pragma once

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include <cstdlib>

#include "text.hpp"
#include "threads.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// The whole of a small file, without its last newline; empty if it cannot be read.
[[gnu::noinline]] inline text read_file(arena& memory, const char* path) {
  const file source{path};
  writer contents{memory, 0};
  char buffer[4096] = {};
  for (long got = 0; source.is_open() && (got = source.read(buffer, sizeof buffer)) > 0;) {
    contents.add(text{buffer, static_cast<std::size_t>(got)});
  }
  text all = contents.result();
  if (!all.empty() && all.back() == '\n') all.remove_suffix(1);
  return all;
}

inline text read_link(arena& memory, const char* path) {
  char buffer[4096] = {};
  return copy(memory, {buffer, read_link(path, buffer, sizeof buffer)});
}

inline text working_directory(arena& memory) {
  char buffer[4096] = {};
  return ::syscall(SYS_getcwd, buffer, sizeof buffer) > 0 ? copy(memory, buffer) : ".";
}

/// `mode` is `F_OK`, `W_OK` or the like.
inline bool can_access(const char* path, int mode) {
  return ::syscall(SYS_faccessat, long{AT_FDCWD}, path, long{mode}) == 0;
}

/// This object's copy of the environment at start-up, or null. A program that sets its title
/// overwrites the original.
inline char** environment_at_start = nullptr;

/// From then on only the copy is read: the environment may lie in a heap that is damaged.
inline bool is_environment_lost = false;

inline char** environment(bool at_start = false) {
  return (at_start || is_environment_lost) && environment_at_start != nullptr ? environment_at_start
                                                                              : environ;
}

/// The loader and `.preinit_array` can allocate before libc has set `environ`.
[[gnu::noinline]] inline char** initial_environment(arena& memory) {
  if (::environ != nullptr) return environment(true);
  list<char*> items;
  for (text rest = read_file(memory, "/proc/self/environ"); !rest.empty();)
    items.push(memory, pointer_at<char>(address_of(take_until(rest, {"\0", 1}).data())));
  items.push(memory, nullptr);
  return memory.exhausted() ? nullptr : items.begin();
}

/// Null when the variable is unset.
[[gnu::noinline]] inline const char* value_in(char** items, const char* name) {
  const std::size_t length = std::strlen(name);
  for (; items != nullptr && *items != nullptr; ++items) {
    if (**items == *name && std::strncmp(*items, name, length) == 0 && (*items)[length] == '=')
      return *items + length + 1;
  }
  return nullptr;
}

/// Empty when the variable is unset.
[[gnu::noinline]] inline text variable(const char* name, bool at_start = false) {
  const char* value = value_in(environment(at_start), name);
  return value == nullptr ? "" : value;
}

inline text variable_at_start(const char* name) { return variable(name, true); }

inline bool is_set(const char* name) { return value_in(environment(), name) != nullptr; }

/// Whether this is a set-uid or set-gid program, which must not take orders from its caller.
inline bool is_privileged() { return ::getuid() != ::geteuid() || ::getgid() != ::getegid(); }

/// The rank that the launcher gave this process, or -1.
inline long launcher_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK",
                           "PALS_RANKID", "ALPS_APP_PE", "FLUX_TASK_RANK", "SLURM_PROCID"}) {
    text value = variable_at_start(name);
    if (value.empty() || value.size() > 9) continue;
    const std::uint64_t rank = take_number(value);
    if (value.empty()) return static_cast<long>(rank);
  }
  return -1;
}

/// Slurm also gives a rank to the batch script itself, which no launcher has started.
inline bool is_launched() {
  if (launcher_rank() != 0) return launcher_rank() > 0;
  for (const char* name : {"SLURM_STEP_ID", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (!variable_at_start(name).empty()) return true;
  }
  return variable_at_start("SLURM_JOB_ID").empty();
}

/// The number of ranks that the launcher has started, or 0. The variable of an outer launcher, such
/// as Slurm around `mpirun`, comes later.
inline std::uint64_t launcher_size() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE",
                           "FLUX_JOB_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    text value = variable_at_start(name);
    if (const std::uint64_t size = take_number(value)) return size;
  }
  return 0;
}

/// Whether the launcher says that the job's ranks run more than one command.
inline bool has_several_applications() {
  for (const char* name : {"OMPI_NUM_APP_CTX", "SLURM_HET_SIZE"}) {
    text value = variable_at_start(name);
    if (take_number(value) > 1) return true;
  }
  return false;
}

inline bool is_dumpable() {
  return ::syscall(SYS_prctl, long{PR_GET_DUMPABLE}, 0L, 0L, 0L, 0L) != 0;
}

inline utsname system_names() {
  utsname names{};
  ::syscall(SYS_uname, &names);
  return names;
}

inline constexpr std::uint64_t unlimited = ~std::uint64_t{0};

inline std::uint64_t soft_limit(decltype(RLIMIT_CORE) resource) {
  rlimit limit{};
  return ::getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ? unlimited
                                                                               : limit.rlim_cur;
}

/// False if there is no such file system.
inline bool free_space(const char* path, std::uint64_t& bytes) {
  struct statfs space {};
  if (::statfs(path, &space) != 0) return false;
  bytes = space.f_bavail * static_cast<std::uint64_t>(space.f_bsize);
  return true;
}

HOOKCHECK_DETAIL_COLD_END
