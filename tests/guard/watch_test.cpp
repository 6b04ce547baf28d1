// Watching, going on past a violation, and the other options of a guarded run.
#include <nlohmann/json.hpp>

#include "second_run.hpp"

using namespace guard_tests;

namespace {
const std::string watched = folder + "watched_program ";
const std::string three_bugs = " -- " + watched + "three-bugs";

std::size_t count_of(const std::string& whole, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = whole.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}
}  // namespace

TEST_CASE("the damage is shown as what it plainly is") {
  const auto [scenario, words] = GENERATE(table<std::string, std::string>(
      {{"double", "offset 80, the double -0.25: element 10 of 10, counting from 0"},
       {"float", "offset 40, the float 2.5: element 10 of 10, counting from 0"},
       {"int", "offset 40, the integer -42: element 10 of 10, counting from 0"},
       {"long", "offset 80, the integer 123456: element 10 of 10, counting from 0"},
       {"text", "offset 5, the text \"\"words\""}}));
  CHECK(line_after(expect_violation("overflow", with_command, guarded + watched + scenario).err,
                   "damage:") == words);
}

TEST_CASE("the watch finds one block among 200,000 of its site and size") {
  const std::string offset = GENERATE("-1", "0", "24", "31");
  const outcome done = second_run(with_command, guarded + watched + "crowd " + offset);
  INFO(done);
  CHECK(contains(line_after(done.err, "written:"), "bad_write") ==
        (has_watchpoints() || std::stoi(offset) <= 0));
}

TEST_CASE("the watch finds a block that has grown, one in a child of fork, and a thread's own") {
  const outcome done =
      second_run(with_command, guarded + watched + GENERATE("growth", "child", "private"));
  INFO(done);
  CHECK(contains(line_after(done.err, "written:"), "bad_write") == has_watchpoints());
}

TEST_CASE("the watch finds an underrun that is longer than the canary") {
  const outcome done = second_run(
      with_command, guarded + watched + "long-underrun " + GENERATE("72 2", "8000 3", "8000 20"));
  INFO(done);
  CHECK(contains(line_after(done.err, "written:"), "bad_write"));
}

TEST_CASE("the line to paste starts the job's script again, whose other programs say nothing") {
  const outcome done =
      second_run(with_command, "hookcheck run --guard --crash -- sh -c '/bin/true; cd " + folder +
                                   "; exec ./watched_program double'");
  INFO(done);
  CHECK(contains(done.command, " --crash "));
  CHECK(done.err.rfind("hookcheck: error[overflow]", 0) == 0);
  CHECK(contains(line_after(done.err, "written:"), "bad_write"));
}

TEST_CASE("without watchpoints the second run says so, and its next line finds the write") {
  const outcome first = run(with_command, guarded + watched + "int");
  const outcome second =
      run(with_command, "strace -f -o /dev/null -e inject=perf_event_open:error=EACCES " +
                            line_after(first.err, "  next:"));
  INFO(second);
  CHECK(contains(line_after(second.err, "note:"), "perf_event_open is not allowed"));
  const outcome third = run("", line_after(second.err, "  next:"));
  CHECK(contains(line_after(third.err, "at 0x"), "bad_write"));
}

TEST_CASE("a malformed watch id is named, and one that matches no block is said at exit") {
  const outcome refused = run(with_command, "hookcheck run --watch=3fa9zz -- echo ran");
  CHECK((refused.status == 2 && refused.out.empty() && contains(refused.err, "3fa9zz")));
  const std::string mended = folder + "bugs all 13 mended";
  CHECK(contains(run("export HOOKCHECK_WATCH=$'12\\e'", mended).err,
                 "ignoring HOOKCHECK_WATCH='12\\x1b'"));
  const outcome unmatched = run("export HOOKCHECK_WATCH=0000010010000", mended);
  CHECK(unmatched.status == 0);
  CHECK(contains(unmatched.err, "the watch 0000010010000 matched no block in bugs"));
}

TEST_CASE("the line to paste keeps odd arguments as they were") {
  const std::string odd = "'' 'a b' '$(exit 1)' $'\\n\\e' \"it's\"";
  const outcome first = run(with_command, guarded + watched + "long " + odd);
  const std::string next = line_after(first.err, "  next:");
  CHECK(run("", "printf '<%s>' " + next.substr(next.find(" long ") + 6)).out ==
        run("", "printf '<%s>' " + odd).out);
}

TEST_CASE("_exit sweeps the blocks") {
  expect_clean(with_command, guarded + watched + "quick-exit");
  const outcome done =
      expect_violation("overflow", with_command, guarded + watched + "quick-exit faulty");
  CHECK(contains(line_after(done.err, "found:"), "at _exit"));
}

TEST_CASE("an ignored kind lets the next bug be found, and stays in the line to paste") {
  expect_violation("mismatched-free", with_command, "hookcheck run --guard" + three_bugs);
  const outcome done = second_run(
      with_command, "env HOOKCHECK_IGNORE=mismatched-free hookcheck run --guard" + three_bugs);
  INFO(done);
  CHECK(contains(line_after(done.err, "written:"), "bad_write"));
}

TEST_CASE("keep-going reports each distinct violation once, and sums up") {
  const std::string depth = GENERATE("on", "thorough");
  const outcome done =
      run(with_command, "hookcheck run --keep-going --guard=" + depth + three_bugs);
  INFO(done);
  CHECK((done.status == 0 && done.out == "finished\n"));
  CHECK(count_of(done.err, "hookcheck: error[") == 3);
  CHECK(contains(done.err,
                 "102 violations, 3 distinct: 100 overflow, 1 double-free, 1 mismatched-free\n"));
}

TEST_CASE("a program that goes on does not lose the memory of each damaged block") {
  const outcome done =
      run(with_command + "ulimit -v 500000",
          "hookcheck run --keep-going --guard=" + std::string{GENERATE("on", "thorough")} + " -- " +
              watched + "overrun-each-step");
  INFO(done);
  CHECK(done.status == 0);
  CHECK(contains(done.err, "2000 violations, 1 distinct"));
}

TEST_CASE("error-exitcode is the status after an error, and only then") {
  const std::string command = "hookcheck run --keep-going --error-exitcode=42";
  CHECK(run(with_command, command + three_bugs).status == 42);
  CHECK(run(with_command, "hookcheck run --guard --error-exitcode=42" + three_bugs).status == 42);
  CHECK(run(with_command, command + " -- sh -c 'exit 7'").status == 7);
  CHECK(run(with_command + support::preload({support::mimalloc}),
            "hookcheck run --error-exitcode=42 -- true")
            .status == 42);
}

TEST_CASE("a violation also goes to the output path as JSON") {
  const support::scratch place;
  const std::string path = place.path + "/out.json";
  const outcome done = run(with_command + "export HOOKCHECK_OUTPUT=" + path,
                           "hookcheck run --guard --format=json -- " + watched + "growth");
  INFO(done);
  const nlohmann::json saved = nlohmann::json::parse(support::read_file(path));
  CHECK(saved["kind"] == "violation");
  const nlohmann::json& found = saved["violations"][0];
  CHECK(found["id"] == "overflow");
  CHECK(found["block"]["size"] == 80008);
  CHECK(contains(found["stacks"]["allocated"][0]["function"].get<std::string>(), "after_growth"));
  CHECK(contains(done.err, "--watch=" + found["watch"].get<std::string>()));
}

TEST_CASE("HOOKCHECK=report says how many blocks were guarded") {
  const outcome done = run(with_command + "export HOOKCHECK=report HOOKCHECK_IGNORE=overflow",
                           guarded + watched + "crowd 24");
  const std::size_t end = done.err.find(" blocks were guarded in watched_program\n");
  REQUIRE(end != std::string::npos);
  CHECK(std::stoi(done.err.substr(done.err.rfind(' ', end - 1))) / 1000 == 200);
}
