// Jobs of two ranks under the guard, and the report that a marked bug is to get.
#pragma once

#include "../guard/second_run.hpp"

namespace buffer_tests {

using namespace guard_tests;

inline const std::string built = support::build_root + "/tests/buffers/";
inline const std::string shared_memory =
    with_command + "export UCX_TLS=self,sm UCX_NET_DEVICES=lo FI_PROVIDER=shm\n";

struct stack {
  std::string name;  ///< the end of its programs' names
  std::string launcher;
};

inline const std::string hydra = " -launcher fork -hosts 127.0.0.1 -iface lo -n 2";
inline const stack open_mpi{"openmpi", support::open_mpirun +
                                           " --mca btl self,vader --mca odls_base_sigkill_timeout 0"
                                           " --mca mpi_yield_when_idle 1 -n 2"};
inline const stack mpich{"mpich", "mpiexec.mpich" + hydra};
inline const stack intel_mpi{"intel_mpi", "env I_MPI_FABRICS=shm I_MPI_ROOT=" + support::conda +
                                              "/intel-mpi " + support::conda +
                                              "/intel-mpi/bin/mpiexec.hydra" + hydra};

inline outcome run_job(const stack& mpi, const std::string& command,
                       const std::string& setup = "") {
  return run(shared_memory + setup, command, mpi.launcher);
}

inline void expect_silence(const outcome& done) {
  INFO(done);
  CHECK(done.status == 0);
  CHECK((contains(done.out, "rank 0: done") && contains(done.out, "rank 1: done")));
  CHECK(!contains(done.out, "WRONG DATA"));
  CHECK(!contains(done.err, "hookcheck"));
}

/// The first report is of `kind`, and each of its stacks has the line that is marked for it.
inline void expect_named(const outcome& done, const std::string& source, const std::string& bug,
                         const std::string& kind) {
  INFO(done);
  const bool is_warning = bug == "window-free" || bug == "attached-free";
  const std::size_t first = done.err.find("hookcheck: ");
  REQUIRE(first != std::string::npos);
  CHECK(done.err.find((is_warning ? "warning[" : "error[") + kind + "]") == first + 11);
  CHECK((done.status == 0) == is_warning);
  const std::string path = "../buffers/" + source;
  const std::string text = support::read_file(support::source_root + "/tests/guard/" + path);
  CHECK(contains(row_of(done, kind == "free-in-flight" ? "in flight" : "called"),
                 marked_line(path, bug)));
  for (const auto& [label, mark] :
       {std::pair{"allocated", " alloc"}, std::pair{"freed", " free"}}) {
    if (contains(text, "[" + bug + mark + "]"))
      CHECK(contains(row_of(done, label), marked_line(path, bug + mark)));
  }
}

}  // namespace buffer_tests
