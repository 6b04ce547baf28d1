#include "run.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace support {

std::string shell_quote(const std::string& word) {
  std::string out = "'";
  for (const char letter : word) out += letter == '\'' ? "'\\''" : std::string(1, letter);
  return out + "'";
}

bool contains(const std::string& whole, const std::string& part) {
  return whole.find(part) != std::string::npos;
}

bool contains(const words& lines, const std::string& part) {
  return std::any_of(lines.begin(), lines.end(),
                     [&](const std::string& line) { return contains(line, part); });
}

scratch::scratch() : path(std::filesystem::temp_directory_path() / "hookcheck-XXXXXX") {
  if (mkdtemp(path.data()) == nullptr) throw std::runtime_error("cannot make " + path);
}

scratch::~scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

std::string read_file(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream{path}.rdbuf();
  return contents.str();
}

outcome run(const std::string& setup, const std::string& command, const std::string& launcher,
            std::chrono::seconds limit) {
  const scratch folder;
  const std::string inner = launcher + " bash -c " + shell_quote(setup + "\nexec " + command);
  const std::string line = "cd " + folder.path +
                           "; ulimit -Sc 0; exec env -i PATH=\"$PATH\" HOME=" + folder.path +
                           " TMPDIR=" + folder.path + " timeout -k 5 " +
                           std::to_string(limit.count()) + " " + inner + " </dev/null >out 2>err";
  const auto start = std::chrono::steady_clock::now();
  const int status = std::system(line.c_str());
  const auto elapsed = std::chrono::steady_clock::now() - start;
  outcome done{WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), inner,
               read_file(folder.path + "/out"), read_file(folder.path + "/err")};
  // The status cannot tell: a program may end with 124 or 137 by itself.
  if (elapsed >= limit) {
    std::ostringstream message;
    message << "timed out after " << limit.count() << " s: " << done;
    throw std::runtime_error(message.str());
  }
  return done;
}

bool is_harm(int status) {
  constexpr int failed_step = 3;
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT}) {
    if (status == 128 + fault) return true;
  }
  return status == failed_step;
}

std::string preload(const words& libraries) {
  std::string joined;
  for (const std::string& library : libraries) joined += (joined.empty() ? "" : ":") + library;
  return joined.empty() ? "" : "export LD_PRELOAD=" + shell_quote(joined) + "\n";
}

std::ostream& operator<<(std::ostream& out, const outcome& done) {
  return out << done.command << "\nstatus " << done.status << "\n"
             << done.out.substr(0, 2000) << done.err.substr(0, 4000);
}

}  // namespace support
