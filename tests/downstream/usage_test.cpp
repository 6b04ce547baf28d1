// The list of who holds the memory.
#include "forms.hpp"

using namespace downstream;

namespace {

const setting usage{"--usage", "HOOKCHECK_USAGE=1"};

bool names_first(const outcome& done, const std::string& source, const std::string& label) {
  return contains(row_of(done, "allocated"), line_of(source, label));
}

}  // namespace

TEST_CASE("the list at exit has the largest place first, also behind the standard library") {
  const std::string form = GENERATE(each_form());
  const outcome done = run("", line_for("memory_user", form, usage) + "hold");
  INFO(done);
  CHECK(done.status == 0);
  CHECK(count_of(done.err, "note[usage]") == 1);
  CHECK(contains(row_of(done, "held"), "4.4 MiB in 40000 blocks"));
  CHECK(names_first(done, "memory_user.cpp", "strings"));
  CHECK(contains(done.err, line_of("memory_user.cpp", "array")));
  expect_clean("", line_for("memory_user", form) + "hold");
}

TEST_CASE("one line that is reached in many ways is one place, or a few") {
  const outcome done = run("", line_for("memory_user", "plain", usage) + "tree");
  INFO(done);
  CHECK(names_first(done, "memory_user.cpp", "tree"));
  CHECK(std::stoi(line_after(row_of(done, "held"), " in ")) >= 4096 / 8);
}

TEST_CASE("a job that is killed has had a list at each doubling") {
  const outcome done = run("", line_for("memory_user", GENERATE(each_form()), usage) + "grow");
  INFO(done);
  CHECK(done.status == 128 + 9);
  CHECK(count_of(done.err, "note[usage]") == 3);
  for (const std::string size : {"256.", "512.", "1024."})
    CHECK(contains(done.err, "held " + size));
  CHECK(names_first(done, "memory_user.cpp", "grow"));
}

TEST_CASE("a time limit gets the list, and ends the job as it would have") {
  const std::string line = GENERATE(line_for("memory_user", "plain", usage),
                                    line_for("memory_user", "plain", {"--usage --crash", ""}),
                                    line_for("memory_user", "header_only", usage),
                                    line_for("memory_user", "compiled", usage));
  const bool has_handler = GENERATE(false, true);
  const outcome done = run("", line + (has_handler ? "stop with-handler" : "stop"));
  INFO(done);
  CHECK(done.status == (has_handler ? 7 : 128 + 15));
  CHECK(count_of(done.err, "note[usage]") == 1);
  CHECK(names_first(done, "memory_user.cpp", "strings"));
}

TEST_CASE("the tools of a job script print no list") {
  const outcome done = run(with_command, "hookcheck run --usage -- bash -c 'ls; (date); " + built +
                                             "memory_user_plain hold; true'");
  INFO(done);
  CHECK(count_of(done.err, "note[usage]") == 2);
  CHECK(names_first(done, "memory_user.cpp", "strings"));
}

TEST_CASE("a leak that uses up the memory is named without the option") {
  const std::string line = line_for("arrays", GENERATE(each_form()), {"--crash", ""});
  const outcome done = run("ulimit -v 400000", line + "leak");
  INFO(done);
  CHECK(done.status == 1);
  CHECK(contains(row_of(done, "refused"), "800000 bytes"));
  CHECK(names_first(done, "arrays.f90", "leak"));
  expect_clean("ulimit -v 400000", line + "steps");
}

TEST_CASE("a failed allocation is listed however the program dies, and not if it goes on") {
  const std::string line = line_for("memory_user", GENERATE(each_form())) + "run-out ";
  const auto [ending, status] = GENERATE(
      table<std::string, int>({{"throw", 134}, {"exit", 1}, {"_exit", 1}, {"fault", 139}}));
  const outcome done = run("", line + ending);
  INFO(done);
  CHECK(done.status == status);
  CHECK(count_of(done.err, "note[usage]") == 1);
  CHECK(names_first(done, "memory_user.cpp", "use up"));
  if (ending == "throw") expect_clean("", line + "go-on");
}

TEST_CASE("a log with a list in it is read as it was without") {
  const outcome done = run(
      with_command, guarded + built + "memory_user_plain run-out throw 2>&1 | hookcheck triage");
  INFO(done);
  CHECK(done.status == 0);
  CHECK(!contains(done.out, "heap-corruption"));
}
