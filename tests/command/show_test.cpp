// `hookcheck show`.
#include <fstream>

#include "../mpi/stacks.hpp"

using namespace support;

namespace {

const std::string saver =
    build_root + "/examples/self_check --hookcheck --hookcheck-format=json --hookcheck-output=-";

std::string saved(const std::string& setup) { return run(setup, saver).out; }

outcome show(const std::string& contents, const std::string& flags = "") {
  const scratch folder;
  std::ofstream{folder.path + "/saved", std::ios::binary} << contents;
  return run("cd " + folder.path, command + "show saved " + flags);
}

}  // namespace

TEST_CASE("a saved report is shown as it would have been printed") {
  const std::string printed =
      run(preload({jemalloc}), build_root + "/examples/self_check --hookcheck").err;
  const outcome done = show(saved(preload({jemalloc})));
  CHECK(done.status == 0);
  const std::size_t routes = printed.find("  routes:");
  CHECK(contains(done.out, printed.substr(routes, printed.find("  /dev/shm:") - routes)));
}

TEST_CASE("a report of schema 1 opens whole") {
  const std::string stored = read_file(source_root + "/tests/command/schema_1.json");
  const outcome done = show(stored, "--format=json");
  CHECK(done.status == 1);
  const report before = outcome{0, "", stored, ""}.only_report();
  const report after = done.only_report();
  CHECK(after.routes.size() == before.routes.size());
  CHECK(after.find("misaligned-allocation").evidence ==
        before.find("misaligned-allocation").evidence);
  CHECK(contains(after.json, stored.substr(stored.find("\"host\":"),
                                           stored.size() - stored.find("\"host\":") - 2)));
}

TEST_CASE("the reports of a job are grouped, from a launcher's tagged output too") {
  const std::string launcher =
      GENERATE(by_tier({open_mpirun + " --tag-output -n 4", mpich("4").launcher + " -prepend-rank"},
                       {conda_mpirun("openmpi-5") + " --output tag -n 4"}));
  // Only Open MPI 4 tags each part of a long line that it mixes with others. No rank may fail, or
  // the launcher would kill those that have not printed yet.
  const std::string in_turn = is_debian_12 && contains(launcher, "--tag-output")
                                  ? "sh -c '\"$@\" || :' - "
                                  : "flock lock sh -c '\"$@\"; sleep 0.5' - ";
  const outcome job = run("[ ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} = 2 ] && " + preload({mimalloc}),
                          in_turn + saver, launcher);
  const outcome done = show(job.out);
  INFO(done);
  CHECK(done.status == 1);
  CHECK(contains(done.out, "4 reports in 2 groups; shown in full: ranks 0-1, 3 on "));
  CHECK(contains(done.out, "different on rank 2 on "));
  CHECK(contains(done.out, "where: rank 2 on "));
}

TEST_CASE("what differs between two machines is shown, and nothing else") {
  const outcome done = show(saved("ulimit -l 64") + saved("ulimit -l 32; export UCX_TLS=self"));
  CHECK(contains(done.out,
                 "  has:   limit locked memory 32 KiB\n         setting UCX_TLS=self\n"
                 "  lacks: limit locked memory 64 KiB\nhookcheck: 0 errors"));
}

TEST_CASE("a report is the same however it was saved") {
  const std::string plain = saved(preload({mimalloc}));
  const std::string change =
      GENERATE("sed 's/$/\\r/'", "sed '1s/^/\\xef\\xbb\\xbf/'", "sed 's/$/\\n\\nstep 1 done/'",
               "sed 's/^/ 12: /'", "head -c -1", "iconv -t UTF-16", "/usr/bin/python3 -m json.tool",
               "/usr/bin/python3 -m json.tool | sed 's/^/[1,0]<stdout>:/; s/$/\\r/'");
  const std::string changed =
      run("", "cat <<<" + shell_quote(plain.substr(0, plain.size() - 1)) + " | " + change).out;
  REQUIRE(changed != plain);
  CHECK(show(changed).out == show(plain).out);
}

TEST_CASE("a bad report is named by file and line, and the rest is shown") {
  const std::string good = saved("");
  const auto [bad, cause] = GENERATE_COPY(table<std::string, std::string>({
      {good.substr(0, 500), "saved:2: the report that starts here is cut off"},
      {R"({"name": "other"})", "saved:2: not a hookcheck report"},
      {R"({"schema":1,"layers":7})", "saved:2: not a hookcheck report"},
      {R"({"schema":1,,})", "saved:2: this is not valid JSON"},
      {R"({"schema":2})", "saved:2: schema 2 is newer"},
  }));
  const outcome done = show(good + bad + "\n" + good);
  CHECK(done.status == 2);
  CHECK(contains(done.err, cause));
  CHECK(contains(done.out, "2 reports in 1 group"));
}

TEST_CASE("input past the limits, or with no report, is refused") {
  CHECK(contains(show("{\"a\":" + std::string(100000, '[')).err, "deeper than 32"));
  CHECK(contains(run("", "yes | tr -d '\\n' | " + command + "show -").err, "longer than 16 MiB"));
  CHECK(contains(show("").err, "there is no JSON report"));
  CHECK(contains(run("", command + "show /bin/true").err, "not UTF-8 text"));
  CHECK(contains(run("", command + "show missing .").err, "missing: No such file"));
}

TEST_CASE("a crash in a file of reports is pointed to, and spoils nothing") {
  const outcome done = show(saved("") + R"({"schema":1,"crashes":[{"verdict":"unrelated"}]})");
  CHECK(done.status == 0);
  CHECK(contains(done.err, "saved:2: this is a crash, not a report"));
}

TEST_CASE("text in a saved report stays text") {
  const outcome done = show(
      R"({"schema":1,"layers":[],"routes":[],"unchecked":[],"findings":[)"
      R"({"id":"\u001b[2J","severity":"error","summary":"a\nb{}","cures":["export \u001b"]}]})");
  CHECK(done.status == 1);
  CHECK(contains(done.out, "error[\\x1b[2J]: a\\x0ab{}"));
  CHECK_FALSE(contains(done.out, "\033"));
}

TEST_CASE("a report behind other output on its line is not lost") {
  const std::string faulty = saved(preload({mimalloc}));
  CHECK(show("progress... " + faulty).status == 1);
  CHECK(contains(show(saved("").substr(0, 300) + faulty).out, "error[misaligned-allocation]"));
}

TEST_CASE("UTF-16 without its mark is refused, with the line that converts it") {
  const outcome done = run(saver + " | iconv -t UTF-16LE >saved", command + "show saved");
  CHECK(done.status == 2);
  CHECK(contains(done.err, "iconv"));
}

TEST_CASE("a healthy job leaves no reports, and show calls that healthy") {
  const std::string job = "mkdir reports; export HOOKCHECK_OUTPUT=reports/%r.json\n";
  const std::string rank = command + "run --format=json -- true";
  const std::string pattern = GENERATE("reports/*.json", "'reports/*.json'");
  CHECK(run(job + rank, command + "show " + pattern).status == 0);
  CHECK(run(job + "(" + preload({mimalloc}) + rank + ")", command + "show " + pattern).status == 1);
  CHECK(run(job + "touch reports/0.jsn", command + "show " + pattern).status == 2);
  CHECK(run(job + rank, command + "show misspelt/*.json").status == 2);
}

TEST_CASE("one bug on eight ranks is shown once") {
  const outcome done =
      run("for rank in 0 1 2 3 4 5 6 7; do PMI_RANK=$rank HOOKCHECK_OUTPUT=%r.json " + command +
              "run --guard --format=json -- " + subject() + "open=" + fixture("habits") +
              " overrun_block; done",
          command + "show *.json");
  INFO(done);
  CHECK(done.status == 1);
  CHECK(contains(done.out, "ranks 0-7"));
  CHECK(done.out.find("seen:") == done.out.rfind("seen:"));
}
