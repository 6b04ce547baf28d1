// What was written against release 0.2 keeps working, and what it saved keeps opening. The names
// that it shares with release 0.1 are in that one's folder.
#include <csignal>

#include "../../mpi/stacks.hpp"
#include "../saved.hpp"

using namespace support;
using nlohmann::json;

namespace {

const std::string programs = build_root + "/tests/released/";
const std::string sources = source_root + "/tests/released/0.2/";
const std::string saved = sources + "saved/";
const std::string build_bugs = "gcc -g -w -fno-builtin " + sources + "bugs.c -o bugs\n";

json first_of(const std::string& printed, const std::string& member) {
  return json::parse(printed.substr(0, printed.find('\n'))).at(member).at(0);
}

}  // namespace

TEST_CASE("0.2: programs in C++, C and Fortran repair, and read the findings") {
  const scratch folder;
  std::string program = programs + GENERATE("findings_in_cpp", "findings_in_c", "in_fortran");
  if (program == programs + "in_fortran") {
    program = folder.path + "/in_fortran";
    REQUIRE(run("", "gfortran " + source_root + "/bindings/hookcheck.f90 " + sources +
                        "program.f90 -o " + program + " -L" + build_root +
                        "/lib -lhookcheck -Wl,-rpath," + build_root + "/lib")
                .status == 0);
  }
  const outcome healthy = run("export HOOKCHECK_REPAIR=1 HOOKCHECK_TIME_LIMIT=30",
                              program + " --hookcheck-repair --hookcheck-time-limit=30");
  CHECK(healthy.status == 0);
  CHECK(healthy.out + healthy.err == "");
  const outcome faulty = run(preload({mimalloc}), program + " --hookcheck-repair=0");
  CHECK(faulty.status == 0);
  CHECK(faulty.out == "misaligned-allocation\nunset LD_PRELOAD\n");
}

TEST_CASE("0.2: the guard keeps its flags and variables") {
  const std::string guarded = command + "run --guard ";
  const outcome first = run(build_bugs, guarded + "--format=json -- ./bugs overflow");
  CHECK(first.status == 128 + SIGABRT);
  const std::string id = first_of(run(build_bugs + "export HOOKCHECK_OUTPUT=-",
                                      guarded + "--format=json -- ./bugs overflow")
                                      .out,
                                  "violations")
                             .at("watch");
  const auto [setup, flags] = GENERATE_COPY(table<std::string, std::string>({
      {"", "--watch=" + id},
      {"export HOOKCHECK_WATCH=" + id, ""},
      {"", "--guard=thorough"},
  }));
  CHECK(
      contains(run(build_bugs + setup, guarded + flags + " -- ./bugs overflow").err, "bugs.c:10"));
}

TEST_CASE("0.2: a run can go on after a violation") {
  const std::string guarded = command + "run --guard ";
  CHECK(run(build_bugs, guarded + "--keep-going -- ./bugs double-free").status == 0);
  CHECK(run(build_bugs + "export HOOKCHECK_KEEP_GOING=1",
            guarded + "--error-exitcode=9 -- ./bugs double-free")
            .status == 9);
  CHECK(run(build_bugs + "export HOOKCHECK_IGNORE=double-free", guarded + "-- ./bugs double-free")
            .status == 0);
  CHECK(run("", command + "run --repair -- true").status == 0);
}

TEST_CASE("0.2: hookcheck mpi keeps its flags") {
  const stack mpi = debian_open_mpi("");
  const outcome done =
      run(mpi.setup, command + "mpi --format=json --library=libmpi.so.40 --repair --time-limit=60",
          mpi.launcher);
  INFO(done);
  CHECK(done.status == 0);
  CHECK(json::parse(done.out).at("kind") == "job");
}

TEST_CASE("0.2: every id is still explained, and can be ignored") {
  for (const std::string id :
       {"mixed-mpi", "stolen-signal", "stale-transfer", "overflow", "underflow", "use-after-free",
        "double-free", "invalid-free", "mismatched-free"}) {
    CHECK(run("", command + "explain " + id).status == 0);
    CHECK(run("export HOOKCHECK_IGNORE=" + id, command + "run --guard -- true").err == "");
  }
  for (const std::string verdict : {"hook-layer", "heap-corruption", "unrelated"})
    CHECK(run("", command + "explain " + verdict).status == 0);
}

TEST_CASE("0.2: show opens a saved inspection or job whole") {
  expect_shown_whole(
      saved + GENERATE("healthy", "two_allocators", "lost_events", "repaired", "job", "shown") +
      ".json");
}

TEST_CASE("0.2: triage takes the text of an inspection or a job for no crash") {
  const outcome done = run("", command + "triage --format=json " + saved +
                                   GENERATE("healthy", "two_allocators", "job") + ".txt");
  CHECK(done.status == 0);
  CHECK(json::parse(done.out).at("crashes").empty());
}

TEST_CASE("0.2: triage opens the handler's report, as JSON and as text") {
  expect_triaged_whole(saved + "crash_" + GENERATE("null", "double_free", "damage"));
}

TEST_CASE("0.2: triage and show open a violation, as JSON and as text") {
  const std::string name =
      saved + "violation_" +
      GENERATE("overflow", "underflow", "use-after-free", "double-free", "invalid-free", "watched");
  const json then = first_of(read_file(name + ".json"), "violations");
  for (const std::string& line :
       {"triage " + name + ".json", "triage " + name + ".txt", "show " + name + ".json"}) {
    const outcome done = run("", command + line);
    INFO(done);
    CHECK(contains(done.out, "[" + then.at("id").get<std::string>() + "]"));
    for (const json& stack : then.at("stacks")) {
      if (stack.empty()) continue;
      const std::string source = stack.at(0).at("source");
      CHECK(contains(done.out, source.substr(source.rfind('/') + 1)));
    }
  }
}

TEST_CASE("0.2: triage opens what triage saved") {
  const json then = json::parse(read_file(saved + "triaged.json")).at("crashes");
  const json now =
      json::parse(run("", command + "triage --format=json " + saved + "triaged.json").out)
          .at("crashes");
  REQUIRE(now.size() == then.size());
  for (std::size_t index = 0; index < now.size(); ++index) {
    for (const char* key : {"verdict", "summary", "signal", "fault"})
      CHECK(now.at(index).at(key) == then.at(index).at(key));
  }
}
