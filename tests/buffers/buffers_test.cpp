// The bugs of MPI buffers are named with their lines in the first run, and what is legal gets
// silence.
#include <nlohmann/json.hpp>
#include <regex>
#include <set>
#include <sstream>

#include "jobs.hpp"

using namespace buffer_tests;

namespace {

struct bug {
  std::string name;
  std::string kind;
};

const std::vector<bug> bugs_in_c = {{"send-over", "overflow"},
                                    {"send-interior", "overflow"},
                                    {"send-type", "overflow"},
                                    {"recv-over", "overflow"},
                                    {"recv-column", "overflow"},
                                    {"allgather-over", "overflow"},
                                    {"scatterv-over", "overflow"},
                                    {"window-over", "overflow"},
                                    {"irecv-over", "overflow"},
                                    {"send-under", "underflow"},
                                    {"send-freed", "use-after-free"},
                                    {"recv-freed", "use-after-free"},
                                    {"start-freed", "use-after-free"},
                                    {"isend-free", "free-in-flight"},
                                    {"irecv-free", "free-in-flight"},
                                    {"isend-realloc", "free-in-flight"},
                                    {"iallreduce-free", "free-in-flight"},
                                    {"window-free", "free-in-flight"},
                                    {"put-free", "free-in-flight"},
                                    {"thread-free", "free-in-flight"},
                                    {"scatter-columns", "overflow"},
                                    {"bcast-from-end", "overflow"},
                                    {"attached-free", "free-in-flight"}};

const std::vector<bug> bugs_in_fortran = {
    {"send-over", "overflow"},          {"send-kind", "overflow"},
    {"recv-over", "overflow"},          {"isend-deallocate", "free-in-flight"},
    {"isend-scope", "free-in-flight"},  {"isend-section", "free-in-flight"},
    {"irecv-section", "free-in-flight"}};

std::string job_line(const std::string& program, const std::string& name, const std::string& size,
                     const std::string& depth = "on") {
  return "hookcheck run --guard=" + depth + " -- " + built + program + " " + name + " " + size;
}

/// At `thorough`, MPI's own blocks use up a library's share of guard pages, which a note says.
outcome without_notes(outcome done) {
  done.err = std::regex_replace(done.err,
                                std::regex{"hookcheck: note: \\d+ blocks have guard[^\n]*\n"}, "");
  return done;
}

void expect_all_named(const stack& mpi, const std::string& size, const std::string& depth) {
  const std::string program = "buffers_" + mpi.name;
  expect_silence(without_notes(run_job(mpi, job_line(program, "healthy", size, depth))));
  for (const bug& each : bugs_in_c) {
    expect_named(without_notes(run_job(mpi, job_line(program, each.name, size, depth))),
                 "buffers.c", each.name, each.kind);
  }
}

void expect_fortran_named(const stack& mpi, const std::string& binding, const std::string& size) {
  const std::string program = "buffers_" + binding + "_" + mpi.name;
  expect_silence(run_job(mpi, job_line(program, "healthy", size)));
  for (const bug& each : bugs_in_fortran) {
    const outcome done = run_job(mpi, job_line(program, each.name, size));
    // This binding takes an array section as it is, with no copy.
    const bool is_legal = mpi.name == "mpich" && binding == "F08" && contains(each.name, "section");
    is_legal ? expect_silence(done) : expect_named(done, "buffers.F90", each.name, each.kind);
    CHECK(contains(done.err, "a temporary copy") == (!is_legal && contains(each.name, "section")));
  }
}

}  // namespace

TEST_CASE("each bug is named on Open MPI, with large buffers") {
  expect_all_named(open_mpi, "65536", "on");
}
TEST_CASE("each bug is named on MPICH, with small buffers") { expect_all_named(mpich, "8", "on"); }

TEST_CASE("each bug is named on Open MPI at the other sizes and depths", "[all]") {
  expect_all_named(open_mpi, "8", "on");
  expect_all_named(open_mpi, "8", "thorough");
  expect_all_named(open_mpi, "65536", "thorough");
}

TEST_CASE("each bug is named on MPICH at the other sizes and depths", "[all]") {
  expect_all_named(mpich, "65536", "on");
  expect_all_named(mpich, "8", "thorough");
  expect_all_named(mpich, "65536", "thorough");
}

TEST_CASE("the bugs of a Fortran program are named") {
  expect_fortran_named(open_mpi, "F90", "8");
  expect_fortran_named(mpich, "F08", "65536");
}

TEST_CASE("the bugs of a Fortran program are named through the other bindings", "[all]") {
  expect_fortran_named(open_mpi, "F77", "65536");
  expect_fortran_named(open_mpi, "F08", "65536");
  expect_fortran_named(mpich, "F77", "8");
  expect_fortran_named(mpich, "F90", "8");
}

TEST_CASE("every call that takes a buffer has each of them checked") {
  const auto [mpi, program] =
      GENERATE(table<stack, std::string>({{open_mpi, "every_call_openmpi"},
                                          {mpich, "every_call_mpich"},
                                          {mpich, "every_large_call_mpich"}}));
  for (const std::string role : {"none", "in", "out"}) {
    const support::scratch place;
    const outcome done =
        run_job(mpi,
                without_symboliser + support::command + "run --keep-going -- " + built + program +
                    " " + role,
                // Open MPI 4's osc/rdma crashes in a compare-and-swap over shared memory.
                "cd " + place.path + "\nexport OMPI_MCA_osc=^rdma,ucx");
    INFO(done.command << '\n'
                      << done.err.substr(done.err.size() -
                                         std::min<std::size_t>(done.err.size(), 2000)));
    CHECK(done.status == 0);
    std::set<std::string> shortened;
    std::set<std::string> named;
    std::istringstream printed{done.out};
    for (std::string name; printed >> name;) shortened.insert(name);
    std::istringstream errors{done.err};
    for (std::string line; std::getline(errors, line);) {
      if (line.rfind("hookcheck: error", 0) != 0) continue;
      CHECK(contains(line, " reaches 8 bytes past the end"));
      std::istringstream{line_after(line, "]:")} >> line;
      // A persistent receive is judged by its message, for the call that has started it.
      named.insert(line != "MPI_Start"          ? line
                   : contains(program, "large") ? "MPI_Recv_init_c"
                                                : "MPI_Recv_init");
    }
    CHECK(named == shortened);
    CHECK((shortened.size() > 50) == (role != "none"));
  }
}

TEST_CASE("threads that exchange at once get silence") {
  const stack mpi = GENERATE(open_mpi, mpich);
  expect_silence(run_job(mpi, job_line("buffers_" + mpi.name, "threads", "8")));
}

TEST_CASE(
    "a block that is freed in flight gives wrong data alone, and right data if the guard goes on") {
  const std::string program = built + "buffers_openmpi irecv-free 8192";
  CHECK(contains(run_job(open_mpi, program).out, "WRONG DATA"));
  expect_silence(run_job(open_mpi, guarded + program, "export HOOKCHECK_IGNORE=free-in-flight"));
  const outcome done = run_job(
      open_mpi, "hookcheck run --keep-going -- " + built + "buffers_openmpi isend-realloc 65536");
  INFO(done);
  CHECK((done.status == 0 && !contains(done.out, "WRONG DATA")));
  CHECK(contains(done.err, "1 violation, 1 distinct: 1 free-in-flight"));
}

TEST_CASE("the warning about a window's memory is no error") {
  const outcome done = run_job(mpich, "hookcheck run --guard --error-exitcode=9 -- " + built +
                                          "buffers_mpich window-free 65536");
  INFO(done);
  CHECK((done.status == 0 && contains(done.err, "warning[free-in-flight]")));
}

TEST_CASE("triage reads a buffer's report, as text and as JSON") {
  const support::scratch place;
  const outcome done = run_job(mpich,
                               "hookcheck run --guard --format=json -- " + built +
                                   "buffers_mpich put-free 8 2>>" + place.path + "/log",
                               "export HOOKCHECK_OUTPUT=" + place.path + "/%r.json");
  for (const std::string file : {"/log", "/0.json"}) {
    const outcome read = run("", support::command + "triage --format=json " + place.path + file);
    INFO(read);
    const nlohmann::json crashes = nlohmann::json::parse(read.out)["crashes"];
    REQUIRE(crashes.size() == 1);
    const nlohmann::json& found = crashes[0]["violation"];
    CHECK(found["id"] == "free-in-flight");
    CHECK(found["call"] == "MPI_Put of 8 elements of 8 bytes, from offset 0");
    CHECK(found["stacks"]["called"][0]["function"] == "put_free");
  }
}
