// What the self-check costs to run and to compile, as ratios of medians taken in turn in one run.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <sstream>
#include <support/paths.hpp>
#include <support/run.hpp>

#include "timing.hpp"

namespace {

using namespace support;

const std::string programs = build_root + "/bench/";

struct sample {
  double wall;
  double inspection;
  double mpi_init;
};

[[noreturn]] void fail(const std::string& what) {
  std::fprintf(stderr, "failed: %s\n", what.c_str());
  std::exit(1);
}

sample spawn(words command) {
  std::vector<char*> argv(command.size() + 1);
  std::transform(command.begin(), command.end(), argv.begin(),
                 [](std::string& word) { return word.data(); });
  int ends[2];
  if (pipe(ends) != 0) fail("pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  int status = 1;
  sample taken{};
  taken.wall = milliseconds([&] {
    pid_t child = 0;
    if (posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ) == 0)
      waitpid(child, &status, 0);
  });
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  char printed[100] = {};
  if (status != 0 || read(ends[0], printed, sizeof printed - 1) < 0) fail(command[0]);
  close(ends[0]);
  std::istringstream{printed} >> taken.inspection >> taken.mpi_init;
  return taken;
}

template <class Round>
void compare(const char* what, int rounds, double target, Round round) {
  std::vector<double> ours;
  std::vector<double> theirs;
  while (rounds-- > 0) {
    const auto [one, other] = round();
    ours.push_back(one);
    theirs.push_back(other);
  }
  const double ratio = median(ours) / median(theirs);
  std::printf("%-52s %9.3f ms %9.3f ms  ratio %6.3f  target %5.2f%s\n", what, median(ours),
              median(theirs), ratio, target, ratio <= target ? "" : "  MISSED");
}

void compare_with_mpi(const char* what, const std::string& library, const std::string& setup,
                      const std::string& launcher) {
  compare(what, 15, 0.04, [&] {
    const outcome done = run("export UCX_TLS=self,sm OMPI_MCA_btl=self,vader " + setup,
                             programs + "first_inspection_" + library, launcher);
    sample taken{};
    if (done.status != 0 || !(std::istringstream{done.out} >> taken.inspection >> taken.mpi_init))
      fail(done.err);
    return std::pair{taken.inspection, taken.mpi_init};
  });
}

}  // namespace

int main() {
  const std::string first = programs + "first_inspection";
  compare("first inspect() / empty C++ process", 501, 0.5, [&] {
    return std::pair{spawn({first}).inspection, spawn({programs + "empty_process"}).wall};
  });

  compare_with_mpi("first inspect() / MPI_Init, Open MPI", "openmpi", "", open_mpirun + " -n 1");
  compare_with_mpi("first inspect() / MPI_Init, Open MPI with pml ucx", "openmpi",
                   "OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any",
                   open_mpirun + " -n 1");
  compare_with_mpi("first inspect() / MPI_Init, MPICH", "mpich", "", "mpiexec.mpich -n 1");

  const scratch folder;
  words many = {first};
  for (int index = 0; index < 1000; ++index) {
    many.push_back(folder.path + "/lib" + std::to_string(index) + ".so");
    std::filesystem::copy_file(fixture("plugin"), many.back());
  }
  const words few(many.begin(), many.begin() + 101);
  compare("inspect() of 1000 libraries / of 100", 21, 10, [&] {
    return std::pair{spawn(many).inspection, spawn(few).inspection};
  });

  const auto compile = [&](const std::string& source, const std::string& form) {
    return spawn({"g++", "-std=c++17", "-O2", form, "-I" + source_root + "/include", "-c",
                  source_root + source, "-o", "/dev/null"})
        .wall;
  };
  const auto compare_compiling = [&](const char* what, double target, const std::string& form) {
    compare(what, 11, target, [&] {
      return std::pair{compile("/examples/self_check.cpp", form),
                       compile("/bench/empty_process.cpp", form)};
    });
  };
  compare_compiling("compiling self_check / <string> and <vector>", 9, "-UHOOKCHECK_COMPILED");
  compare_compiling("the same in the compiled form", 2, "-DHOOKCHECK_COMPILED");
}
