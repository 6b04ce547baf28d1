#include "find_library.hpp"

#include <fstream>
#include <hookcheck/detail/stack/names.hpp>
#include <hookcheck/detail/sys/process.hpp>
#include <optional>
#include <sstream>
#include <stdexcept>

#include "installation.hpp"

namespace {

namespace fs = std::filesystem;
using namespace hookcheck::detail;

struct launcher_kind {
  const char* programs;      ///< patterns for the names of their files
  const mpi_family* starts;  ///< null if the name does not tell
};

constexpr launcher_kind launcher_kinds[] = {
    {"orterun* orted* prterun* prted* prte mpirun.openmpi mpiexec.openmpi", &open_mpi_family},
    {"hydra_pmi_proxy* hydra_bstrap_proxy mpiexec.hydra* mpiexec.gforker mpispawn palsd",
     &mpich_family},
    {"mpiexec* mpirun*", nullptr}};

/// Null for a program that comes with no MPI, such as a shell or Slurm's daemon.
const launcher_kind* kind_of(const fs::path& program) {
  for (const launcher_kind& each : launcher_kinds) {
    if (matches(each.programs, program.filename().string())) return &each;
  }
  return nullptr;
}

/// What one source, such as the launcher or a variable, says that the library is.
struct choice {
  std::string source;
  paths libraries;  ///< none if the source has none, and several if it does not tell them apart
};

bool agree(const choice& one, const choice& other) {
  return one.libraries.size() == 1 && other.libraries.size() == 1 &&
         resolved(one.libraries[0]) == resolved(other.libraries[0]);
}

std::string describe(const choice& chosen) {
  std::string files;
  for (const fs::path& each : chosen.libraries)
    files += (files.empty() ? "" : " and ") + each.string();
  return chosen.source + " has " + (files.empty() ? "none" : files);
}

[[noreturn]] void refuse_to_guess(const std::string& facts) {
  throw std::runtime_error("cannot tell which MPI library is meant: " + facts +
                           "; load one MPI's module and use its launcher, or give --library=PATH");
}

std::string only_library(const choice& chosen) {
  if (chosen.libraries.size() > 1) refuse_to_guess(describe(chosen));
  return chosen.libraries[0];
}

paths folders_in(const char* name) {
  std::istringstream in{std::string{variable(name)}};
  paths folders;
  for (std::string folder; std::getline(in, folder, ':');) {
    if (!folder.empty()) folders.push_back(fs::absolute(folder));
  }
  return folders;
}

/// Empty for the first process, and where `/proc` does not say.
fs::path parent_of(const fs::path& process) {
  std::ifstream status{process / "status"};
  for (std::string key, value; status >> key && std::getline(status >> std::ws, value);) {
    if (key == "PPid:" && value != "0") return "/proc/" + value;
  }
  return {};
}

/// The daemons of Open MPI 5 may be of another installation than its `mpirun`, which then names its
/// folder. Older ones have loaded their own base library.
paths open_mpi_folders(const fs::path& process) {
  if (is_set("OMPI_LIBDIR_LOC")) return folders_in("OMPI_LIBDIR_LOC");
  std::ifstream map{process / "maps"};
  for (std::string line; std::getline(map, line);) {
    if (line.find("/libopen-pal") != std::string::npos)
      return {fs::path{line.substr(line.find('/'))}.parent_path()};
  }
  return folders_beside(resolved(process / "exe"));
}

/// None under `srun` and its like. A script or a tool may stand between the launcher and us.
std::optional<choice> by_launcher() {
  for (fs::path process = parent_of("/proc/self"); !process.empty(); process = parent_of(process)) {
    const fs::path program = resolved(process / "exe");
    const launcher_kind* kind = kind_of(program);
    if (kind == nullptr) continue;
    const paths folders =
        kind->starts == &open_mpi_family ? open_mpi_folders(process) : folders_beside(program);
    return choice{"the launcher " + program.string(), mpi_libraries_in(folders, kind->starts)};
  }
  return {};
}

/// The first folder that has an MPI decides. That of the system is not a choice of any module.
choice by_search_path(const char* name) {
  for (const fs::path& folder : folders_in(name)) {
    if (resolved(folder) == system_library_folder()) continue;
    if (paths found = mpi_libraries_in({folder}, nullptr); !found.empty()) return {name, found};
  }
  return {name, {}};
}

/// Cray's modules leave `LD_LIBRARY_PATH` alone.
choice by_cray_modules() {
  for (const fs::path& prefix : folders_in("MPICH_DIR")) {
    paths found = mpi_libraries_in({prefix / "lib", prefix / "lib64"}, nullptr);
    if (!found.empty()) return {"MPICH_DIR", found};
  }
  return by_search_path("CRAY_LD_LIBRARY_PATH");
}

/// Empty if the `PATH` has no launcher and no compiler of an MPI.
fs::path first_mpi_program() {
  for (const fs::path& folder : folders_in("PATH")) {
    for (const char* name : {"mpiexec", "mpirun", "mpicc"}) {
      if (!resolved(folder / name).empty()) return folder / name;
    }
  }
  return {};
}

choice by_program(const fs::path& program) {
  if (program.empty()) return {"the PATH", {}};
  const launcher_kind* kind = kind_of(resolved(program));
  return {"the installation of " + program.string(),
          mpi_libraries_in(folders_beside(resolved(program)),
                           kind == nullptr ? nullptr : kind->starts)};
}

/// Whether `program` is there without any module, or is a link to such a one.
bool is_systems(const fs::path& program) {
  return resolved(program.parent_path()) == "/usr/bin" ||
         resolved(program).parent_path() == "/usr/bin";
}

/// The choices of the variables for libraries that name an MPI, the more specific first.
std::vector<choice> by_library_variables() {
  const choice cray = by_cray_modules();
  const choice searched = by_search_path("LD_LIBRARY_PATH");
  std::vector<choice> choices;
  if (!cray.libraries.empty()) choices.push_back(cray);
  // Cray keeps the default version of each of its libraries in one folder, which some sites add.
  const bool is_crays_default =
      !cray.libraries.empty() && !searched.libraries.empty() &&
      cray.libraries[0].stem().stem() != "libmpi" &&
      fs::exists(searched.libraries[0].parent_path() / cray.libraries[0].filename());
  if (!searched.libraries.empty() && !is_crays_default) choices.push_back(searched);
  return choices;
}

bool are_modules_loaded() { return !variable("LOADEDMODULES").empty(); }

/// A module may have no launcher, as when its MPI is built for `srun`. Then `mpiexec` is that of
/// another installation, whose result would be taken for the module's.
void expect_modules_to_agree(const choice& launched) {
  const fs::path program = first_mpi_program();
  std::vector<choice> others;
  if (!program.empty() && !is_systems(program)) {
    const choice on_path = by_program(program);
    if (agree(on_path, launched)) return;
    if (!on_path.libraries.empty()) others.push_back(on_path);
  }
  for (const choice& each : by_library_variables()) {
    if (agree(each, launched)) return;
    others.push_back(each);
  }
  if (!others.empty()) refuse_to_guess(describe(launched) + ", and " + describe(others[0]));
}

/// For a launcher that has no library, or none at all.
std::string library_of_modules(const std::optional<choice>& launched) {
  std::vector<choice> choices = by_library_variables();
  const fs::path program = first_mpi_program();
  const choice on_path = by_program(program);
  // The system's MPI is no substitute for the one that a module or a launcher of its own stands
  // for.
  if (!on_path.libraries.empty() && (!is_systems(program) || (choices.empty() && !launched)))
    choices.push_back(on_path);
  if (choices.empty()) {
    throw std::runtime_error(
        "found no MPI library: " + describe(launched.value_or(on_path)) +
        ", and neither has LD_LIBRARY_PATH; load its module, or give --library=PATH");
  }
  for (const choice& each : choices) {
    if (are_modules_loaded() && &each != choices.data() && !agree(each, choices[0]))
      refuse_to_guess(describe(choices[0]) + ", and " + describe(each));
  }
  return only_library(choices[0]);
}

}  // namespace

std::string find_mpi_library() {
  const std::optional<choice> launched = by_launcher();
  if (!launched || launched->libraries.empty()) return library_of_modules(launched);
  std::string library = only_library(*launched);
  if (are_modules_loaded()) expect_modules_to_agree(*launched);
  return library;
}

std::string cray_gpu_library(const std::string& mpi_library) {
  if (variable("MPICH_GPU_SUPPORT_ENABLED") != "1" ||
      !agree(by_cray_modules(), {"", {mpi_library}}))
    return "";
  // The modules give the linker's flags for each kind of GPU: -LFOLDER and -lNAME.
  const auto flag = [](const std::string& kind) {
    const std::string name =
        "PE_MPICH_GTL_" + kind + "_" + std::string{variable("CRAY_ACCEL_TARGET")};
    text flags = variable(name.c_str());
    return std::string{after(take_until(flags, " "), 2)};
  };
  const fs::path file = fs::path{flag("DIR")} / ("lib" + flag("LIBS") + ".so");
  return resolved(file).empty() ? "" : file.string();
}
