#include "obstacles.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "elf_file.hpp"

namespace {

using hookcheck::detail::lists;

std::string name_of(const std::string& path) { return std::filesystem::path{path}.filename(); }

bool is_executable(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

/// The program that a script names in its first line; else empty.
std::string interpreter_of_script(const std::string& path) {
  char line[256] = {};
  std::ifstream{path}.getline(line, sizeof line);
  std::string program;
  if (line[0] == '#' && line[1] == '!') std::istringstream{line + 2} >> program;
  return program;
}

obstacle obstacle_in_file(const std::string& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return {};
  if ((file.st_mode & S_ISUID) != 0 && file.st_uid != getuid()) return {"it is set-uid", false};
  if ((file.st_mode & S_ISGID) != 0 && file.st_gid != getgid()) return {"it is set-gid", false};
  if (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0)
    return {"it has file capabilities", false};

  elf_file program{path};
  if (program.is_elf && !program.is_native) return {"it is built for another word size", false};
  if (name_of(program.interpreter()).rfind("ld-musl", 0) == 0)
    return {"it is built for musl, and not for glibc", true};
  // The loader itself has no interpreter either.
  const bool is_loader = name_of(path).rfind("ld", 0) == 0 && path.find(".so") != std::string::npos;
  return {program.is_static() && !is_loader ? "it is statically linked" : "", false};
}

/// A command that starts another without our libraries, also behind `time`, `numactl` and the like.
std::string obstacle_in_command(const std::vector<std::string>& command) {
  for (std::size_t at = 0; at + 1 < command.size(); ++at) {
    const std::string name = name_of(command[at]);
    const std::string& next = command[at + 1];
    if (name == "env" && lists("-i - --ignore-environment", next))
      return "env clears the environment; put `hookcheck run` behind it";
    for (std::size_t word = at + 1; name == "env" && word < command.size(); ++word) {
      const std::string& setting = command[word];
      if (lists("LD_PRELOAD --unset=LD_PRELOAD", setting) || setting.rfind("LD_PRELOAD=", 0) == 0)
        return "env replaces LD_PRELOAD; put `hookcheck run` behind it";
      if (setting[0] != '-' && setting.find('=') == std::string::npos) break;
    }
    if ((lists("apptainer singularity docker podman podman-hpc enroot sarus", name) &&
         (at == 0 || lists("run exec shell start", next))) ||
        (at == 0 && lists("shifter ch-run", name)))
      return name + " starts the program in a container; put `hookcheck run` inside that";
  }
  return "";
}

/// The program behind a command that only prepares the process and then becomes it; else empty.
std::string program_behind(const std::vector<std::string>& command) {
  constexpr const char* starters =
      "env nice ionice taskset numactl chrt time timeout stdbuf nohup setarch";
  if (!lists(starters, name_of(command[0]))) return "";
  for (const std::string& word : command) {
    std::string path = locate(word);
    if (!lists(starters, name_of(word)) && is_executable(path)) return path;
  }
  return "";
}

}  // namespace

std::string locate(const std::string& program) {
  if (program.find('/') != std::string::npos) return program;
  const char* path = std::getenv("PATH");
  std::istringstream folders{path == nullptr ? "/bin:/usr/bin" : path};
  for (std::string folder; std::getline(folders, folder, ':');) {
    const std::filesystem::path candidate =
        std::filesystem::path{folder.empty() ? "." : folder} / program;
    if (is_executable(candidate)) return candidate;
  }
  return "";
}

obstacle find_obstacle(const std::vector<std::string>& command) {
  if (const std::string reason = obstacle_in_command(command); !reason.empty())
    return {reason, false};
  const std::string behind = program_behind(command);
  const std::string path = behind.empty() ? locate(command[0]) : behind;
  const std::string interpreter = interpreter_of_script(path);
  return obstacle_in_file(interpreter.empty() ? path : interpreter);
}
