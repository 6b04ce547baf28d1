#include <hookcheck/detail/rules/duplicate_runtime.hpp>

#include "process.hpp"

using namespace rule_tests;

namespace {

struct two_copies : process {
  object& first = load("libfirst.so");
  object& second = load("libsecond.so");
  object& starter = load("starter.so");
  object& asker = load("asker.so");
  duplicated_runtime runtime{};

  two_copies() {
    for (const object* each : {&first, &second})
      runtime.copies.push(memory, {each, false, false, nullptr, {}});
    runtime.calls.push(memory, {&starter, &first, "start", true});
    runtime.calls.push(memory, {&asker, &second, "ask", false});
  }

  finding judge_as(const shared_runtime& kind) {
    runtime.kind = &kind;
    duplicated_runtimes.clear();
    duplicated_runtimes.push(memory, runtime);
    findings made{memory, "duplicate-runtime", {}, {}};
    find_duplicate_runtimes(*this, made);
    REQUIRE(made.items.size() == 1);
    return made.items[0];
  }
};

}  // namespace

TEST_CASE_METHOD(two_copies, "a region of OpenMP splits the work only if it leads to the asker") {
  CHECK(judge_as(openmp_runtime).level == severity::note);
  starter.needed.push(memory, &asker);
  CHECK(judge_as(openmp_runtime).level == severity::warning);
  runtime.calls.push(memory, {&asker, &second, "start", true});
  CHECK(judge_as(openmp_runtime).level == severity::note);
}

TEST_CASE_METHOD(two_copies, "an MPI that was started splits the work of any who ask the other") {
  CHECK(judge_as(mpi_runtime).level == severity::note);
  runtime.copies[0].is_started = true;
  CHECK(same(judge_as(mpi_runtime).id, "mixed-mpi"));
  runtime.copies[1].is_started = true;
  CHECK(judge_as(mpi_runtime).level == severity::note);
}
