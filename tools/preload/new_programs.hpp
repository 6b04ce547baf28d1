// Each way in which libc starts a program. The library cannot follow into some programs, and the
// user must hear of those. It may all run in a child of `vfork`, so nothing outlasts a call.
#pragma once

#include <alloca.h>
#include <spawn.h>

#include <cstdarg>

#include "obstacles.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

namespace new_programs {

/// Null until the library has started, and where nothing is to be said.
inline const options* settings = nullptr;

/// The digests of what has been said, in a page that the forks of a shell share.
inline std::uint64_t* said = nullptr;
inline constexpr std::size_t most_said = 32;

struct libc_calls {
  address execve, execvpe, fexecve, posix_spawn, posix_spawnp, system, popen;
};

/// They are found at start-up, since the search takes a lock of the loader.
inline const libc_calls& next() {
  static libc_calls found;
  static bool is_found = false;
  if (load(is_found)) return found;
  found = {next_definition("execve"),       next_definition("execvpe"),
           next_definition("fexecve"),      next_definition("posix_spawn"),
           next_definition("posix_spawnp"), next_definition("system"),
           next_definition("popen")};
  store(is_found, true);
  return found;
}

inline void watch(const options& asked) {
  next();
  // heaptrack clears LD_PRELOAD to follow one process only, which its user has chosen.
  if (asked.chosen == mode::off || has_preload("libheaptrack_preload")) return;
  said = static_cast<std::uint64_t*>(map_pages(most_said * sizeof *said, MAP_SHARED));
  settings = &asked;
}

/// A loop says it once, and a long script does not say it without end.
inline bool is_news(text program) {
  const std::uint64_t key = digest(program) | 1;
  for (std::size_t index = 0; said != nullptr && index < most_said; ++index) {
    std::uint64_t seen = 0;
    if (__atomic_compare_exchange_n(&said[index], &seen, key, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED))
      return true;
    if (seen == key) return false;
  }
  return said == nullptr;
}

enum class naming : unsigned char { path, search };

/// Returns whether the program must be started without our libraries.
[[gnu::noinline]] inline bool examine(const char* program, naming how, char* const* arguments,
                                      char* const* variables) {
  if (settings == nullptr || program == nullptr) return false;
  const errno_keeper keeper;
  arena memory;
  const char* path = how == naming::search ? search_path(memory, program).data() : program;
  // Interpreters ask `ldconfig` for libraries, and the command puts its libraries in by itself.
  if (path == nullptr || !is_executable_file(path) || lists("ldconfig hookcheck", file_name(path)))
    return false;
  obstacle found = find_obstacle(path, arguments);
  const char* preloads = value_in(const_cast<char**>(variables), "LD_PRELOAD");
  if (preloads == nullptr || !contains(preloads, "libhookcheck-run")) {
    found = {"LD_PRELOAD has been replaced or cleared; put `hookcheck run` behind that step", false,
             false};
  }
  if (!found.reason.empty() && !found.has_other_word_size && is_news(path))
    admit_obstacle(memory, *settings, program, found.reason);
  return found.dies_of_preload;
}

/// `into` has room for the whole of `variable`.
inline void copy_other_preloads(char* into, text variable) {
  std::memset(into, 0, variable.size() + 1);
  writer out{into, variable.size() + 1};
  out.add("{}=", {take_until(variable, "=")});
  for (const char* separator = ""; !variable.empty();) {
    const text library = take_until(variable, ": ");
    if (starts_with(file_name(library), "libhookcheck-")) continue;
    out.add("{}{}", {separator, library});
    separator = ":";
  }
}

/// Returns `call(variables)`.
template <class Call>
int start(const char* program, naming how, char* const* arguments, char* const* variables,
          Call call) {
  if (!examine(program, how, arguments, variables)) return call(variables);
  std::size_t count = 0;
  while (variables[count] != nullptr) ++count;
  auto** others = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  for (std::size_t index = 0; index <= count; ++index) {
    others[index] = variables[index];
    if (index == count || !starts_with(variables[index], "LD_PRELOAD=")) continue;
    others[index] = static_cast<char*>(alloca(std::strlen(variables[index]) + 1));
    copy_other_preloads(others[index], variables[index]);
  }
  return call(others);
}

inline int execute(const char* program, naming how, char* const* arguments,
                   char* const* variables) {
  auto* call = pointer_at<decltype(::execve)>(how == naming::path ? next().execve : next().execvpe);
  return start(program, how, arguments, variables,
               [=](char* const* given) { return call(program, arguments, given); });
}

/// For `execl` and its like. `rest` follows `first`, up to a null and perhaps the variables.
inline int execute_list(const char* program, naming how, const char* first, std::va_list rest,
                        bool has_variables) {
  std::va_list counted;
  va_copy(counted, rest);
  std::size_t count = 0;
  for (const char* word = first; word != nullptr; word = va_arg(counted, const char*)) ++count;
  va_end(counted);
  auto** arguments = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (std::size_t index = 1; index <= count; ++index) arguments[index] = va_arg(rest, char*);
  return execute(program, how, arguments, has_variables ? va_arg(rest, char**) : environ);
}

inline int spawn(pid_t* child, const char* program, naming how,
                 const posix_spawn_file_actions_t* actions, const posix_spawnattr_t* attributes,
                 char* const* arguments, char* const* variables) {
  auto* call = pointer_at<decltype(::posix_spawn)>(how == naming::path ? next().posix_spawn
                                                                       : next().posix_spawnp);
  return start(program, how, arguments, variables, [=](char* const* given) {
    return call(child, program, actions, attributes, arguments, given);
  });
}

}  // namespace new_programs

HOOKCHECK_DETAIL_COLD_END
