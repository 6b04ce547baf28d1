// The file that users call. It starts the command without their preloads, which the loader may
// refuse in any program but theirs, or which may leave a timer that outlives an `exec`. It is
// linked statically where libc allows that, and no preload gets into it then.
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "hidden_variables.hpp"

namespace {

/// Where `/proc` is missing, this finds the file as a shell has.
bool find_by_name(const char* name, char** items, char* path) {
  if (std::strchr(name, '/') != nullptr) return realpath(name, path) != nullptr;
  while (*items != nullptr && std::strncmp(*items, "PATH=", 5) != 0) ++items;
  for (const char* rest = *items == nullptr ? "" : *items + 5; *rest != 0;) {
    const int size = static_cast<int>(std::strcspn(rest, ":"));
    char tried[PATH_MAX];
    if (std::snprintf(tried, sizeof tried, "%.*s/%s", size, rest, name) > 0 &&
        access(tried, X_OK) == 0)
      return realpath(tried, path) != nullptr;
    rest += rest[size] == 0 ? size : size + 1;
  }
  return false;
}

/// The command is looked for beside this file, so that the installed tree can be moved.
void start_command(int /*argc*/, char** argv, char** items) {
  constexpr char rest[] = "/" HOOKCHECK_BIN_TO_PRELOADS "/hookcheck-main";
  static char path[PATH_MAX + sizeof rest] = ".";
  if (readlink("/proc/self/exe", path, PATH_MAX - 1) <= 0 && argv[0] != nullptr)
    find_by_name(argv[0], items, path);
  char* const slash = std::strrchr(path, '/');
  std::memcpy(slash == nullptr ? path + 1 : slash, rest, sizeof rest);
  for (const hidden_variable& each : hidden_variables)
    rename_variable(items, each.name, each.hidden);
  if (argv[0] != nullptr) argv[0] = path;
  execve(path, argv, items);
  dprintf(STDERR_FILENO, "hookcheck: cannot start %s: %s\n", path, std::strerror(errno));
  _exit(2);
}

/// If this is linked dynamically after all, no preload's constructor has run by then.
[[gnu::used, gnu::section(".preinit_array")]] auto* const first_of_all = start_command;

}  // namespace

int main() { return 2; }
