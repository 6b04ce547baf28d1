// `hookcheck mpi`. It finds the library, and becomes the program that is a rank.
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <hookcheck/detail/model/settings.hpp>
#include <stdexcept>

#include "../mpi/find_library.hpp"
#include "../mpi/rank.hpp"
#include "commands.hpp"
#include "elf_file.hpp"

namespace {

namespace fs = std::filesystem;
using namespace hookcheck::detail;

/// Why the loader cannot take the file at `path`; empty if nothing shows that.
std::string obstacle(const std::string& path) {
  if (path.find_first_of(": ") != std::string::npos)
    return "the loader splits paths at spaces and colons";
  // The loader looks for a bare name by itself.
  if (path.find('/') == std::string::npos) return "";
  if (access(path.c_str(), R_OK) != 0) return std::strerror(errno);
  if (!fs::is_regular_file(path)) return "it is not a file";
  const elf_file library{path};
  if (!library.is_elf || library.header.e_type != ET_DYN) return "it is not a shared library";
  if (!library.is_native || library.header.e_machine != elf_file{"/proc/self/exe"}.header.e_machine)
    return "it is built for another kind of machine";
  return library.loaded_size() > fs::file_size(path) ? "the file is cut short" : "";
}

}  // namespace

int mpi_command(const mpi_options& asked) {
  restore_preloads();
  if (asked.library.empty() && launcher_rank() < 0) {
    complain(
        "mpi needs a launcher: mpirun -n 2 hookcheck mpi; or give --library=PATH for one rank "
        "alone");
    return status_bad_input;
  }
  std::string library = asked.library.empty() ? find_mpi_library() : asked.library;
  if (access(library.c_str(), F_OK) == 0) library = fs::absolute(library);
  if (const std::string reason = obstacle(library); !reason.empty()) {
    complain("cannot use " + library + ": " + reason);
    return status_bad_input;
  }
  const std::string gpu_library = cray_gpu_library(library);
  const std::string libraries = gpu_library.empty() ? library : library + ":" + gpu_library;
  const std::string program = own_file(rank_program);
  const std::string preloads{variable("LD_PRELOAD")};
  setenv("LD_PRELOAD", (preloads.empty() ? libraries : preloads + ":" + libraries).c_str(), 1);
  if (!asked.format.empty()) setenv(format_option.variable, asked.format.c_str(), 1);
  if (asked.repairs) setenv(repair_option.variable, "1", 1);
  if (asked.time_limit != 0)
    setenv(time_limit_option.variable, std::to_string(asked.time_limit).c_str(), 1);
  execl(program.c_str(), program.c_str(), libraries.c_str(), nullptr);
  throw std::system_error{errno, std::generic_category(), "cannot start " + program};
}
