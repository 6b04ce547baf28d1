#include "find_library.hpp"

#include <dlfcn.h>
#include <glob.h>
#include <gnu/libc-version.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <hookcheck/detail/sys/process.hpp>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace {

namespace fs = std::filesystem;
using hookcheck::detail::lists;
using hookcheck::detail::variable;
using paths = std::vector<fs::path>;

struct family {
  const char* launchers;  ///< the programs that start ranks, as their files are called
  const char* libraries;  ///< patterns, the likelier first
};

constexpr family open_mpi{"orterun orted prterun prted prte",
                          "libmpi.so.40 libmpi.so.20 libmpi.so.12 libmpi.so.1 libmpi_ibm.so.3"};
constexpr family mpich{
    "hydra_pmi_proxy hydra_bstrap_proxy mpiexec.hydra mpispawn palsd",
    "libmpi.so.12 libmpich.so.12 libmpi_gnu*.so.12 libmpi_cray.so.12 libmpi_intel.so.12"};

std::vector<std::string> split(std::string_view whole, char separator) {
  std::istringstream in{std::string{whole}};
  std::vector<std::string> parts;
  for (std::string part; std::getline(in, part, separator);) {
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

/// Null for a program that comes with no MPI, such as a shell or Slurm's daemon.
const family* family_of(const fs::path& program) {
  for (const family* each : {&open_mpi, &mpich}) {
    if (lists(each->launchers, program.filename().string())) return each;
  }
  return nullptr;
}

fs::path resolved(const fs::path& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

/// Where the installation that has `program` keeps libraries. Debian's folder is named as libc's.
paths folders_beside(const fs::path& program) {
  const fs::path prefix = program.parent_path().parent_path();
  Dl_info libc{};
  dladdr(reinterpret_cast<void*>(&gnu_get_libc_version), &libc);
  return {prefix / "lib", prefix / "lib64", prefix / "lib/release",
          prefix / "lib" / fs::path{libc.dli_fname}.parent_path().filename()};
}

/// The folder of the base library that one of Open MPI's own programs has loaded.
paths folders_loaded_by(const fs::path& process) {
  std::ifstream map{process / "maps"};
  for (std::string line; std::getline(map, line);) {
    if (line.find("/libopen-pal") != std::string::npos)
      return {fs::path{line.substr(line.find('/'))}.parent_path()};
  }
  return {};
}

/// Empty for the first process, and where `/proc` does not say.
fs::path parent_of(const fs::path& process) {
  std::ifstream status{process / "status"};
  for (std::string key, value; status >> key && std::getline(status >> std::ws, value);) {
    if (key == "PPid:" && value != "0") return "/proc/" + value;
  }
  return {};
}

class search {
 public:
  /// With a null `kind`, any MPI's will do.
  void look_in(const paths& folders, const family* kind) {
    for (const fs::path& folder : folders) {
      if (!found_.empty() || !fs::is_directory(resolved(folder))) continue;
      for (const family* each : {&open_mpi, &mpich}) {
        if (kind != nullptr && kind != each) continue;
        for (const std::string& pattern : split(each->libraries, ' ')) try_file(folder, pattern);
      }
      if (std::find(tried_.begin(), tried_.end(), folder) == tried_.end()) tried_.push_back(folder);
    }
  }

  std::string result() const {
    if (!found_.empty()) return found_;
    std::string places;
    for (const fs::path& folder : tried_)
      places += (places.empty() ? " in " : ", ") + folder.string();
    throw std::runtime_error("found no MPI library" + places +
                             "; load its module, or give --library=PATH");
  }

 private:
  void try_file(const fs::path& folder, const std::string& pattern) {
    glob_t files{};
    if (found_.empty() && glob((folder / pattern).c_str(), 0, nullptr, &files) == 0)
      found_ = files.gl_pathv[0];
    globfree(&files);
  }

  std::string found_;
  paths tried_;
};

}  // namespace

std::string find_mpi_library() {
  search places;
  const family* kind = nullptr;
  // A script or a tool may stand between the launcher and us.
  for (fs::path process = parent_of("/proc/self"); !process.empty() && kind == nullptr;
       process = parent_of(process)) {
    const fs::path program = resolved(process / "exe");
    kind = family_of(program);
    if (kind == &open_mpi) {
      // The daemons of Open MPI 5 may be of another installation than its `mpirun`.
      places.look_in({variable("OMPI_LIBDIR_LOC")}, kind);
      places.look_in(folders_loaded_by(process), kind);
    }
    if (kind != nullptr) places.look_in(folders_beside(program), kind);
  }
  // Under `srun` and its like, it is the one that the modules have chosen.
  for (const std::string& folder : split(variable("LD_LIBRARY_PATH"), ':'))
    places.look_in({fs::absolute(folder)}, kind);
  for (const std::string& folder : split(variable("PATH"), ':')) {
    const fs::path program = resolved(fs::path{folder} / "mpiexec");
    const family* its = family_of(program);
    if (!program.empty() && (kind == nullptr || its == nullptr || its == kind))
      places.look_in(folders_beside(program), kind == nullptr ? its : kind);
  }
  return places.result();
}
