// Usage, `inspect` and `explain`.
#include <hookcheck/detail/incident/judge.hpp>
#include <hookcheck/detail/rules/judge.hpp>
#include <support/expect.hpp>

using namespace support;

TEST_CASE("the command has help and the project's version") {
  CHECK(run("", command + "--version").out == "hookcheck " + read_file(source_root + "/VERSION"));
  CHECK(contains(run("", command + "--help").out, "explain"));
  CHECK(contains(run("", command + "run --help").out, "--guard"));
}

TEST_CASE("bad usage is named, and returns 2") {
  const auto [arguments, cause] = GENERATE(table<std::string, std::string>(
      {{"frobnicate", "frobnicate"},
       {"--format=xml", "text,json"},
       {"run", "needs a program"},
       {"show", "at least one file"},
       {"explain", "needs an id"},
       {"explain typo", "split-heap, misaligned-allocation"},
       {"inspect -- x", "only run, show and triage"},
       {"run -- ./missing", "cannot start ./missing: No such file"}}));
  const outcome done = run("", command + arguments);
  CHECK(done.status == 2);
  CHECK(contains(done.err, cause));
}

TEST_CASE("inspect has an error exactly where an ordinary program breaks") {
  CHECK(run("", command).out.rfind("hookcheck: malloc is glibc", 0) == 0);
  for (const std::string& first : {jemalloc, mimalloc, tcmalloc, tbbmalloc}) {
    for (const std::string& second : {jemalloc, mimalloc, tcmalloc, tbbmalloc}) {
      const outcome done = run(preload({first, second}), command + "inspect --format json");
      INFO(done);
      CHECK(done.status == (done.only_report().ok ? 0 : 1));
      CHECK(done.only_report().ok ==
            (run(preload({first, second}), subject() + "work").status == 0));
    }
  }
}

TEST_CASE("every finding, violation, verdict and cause is explained") {
  words ids = {"overflow",        "underflow",  "use-after-free",  "double-free", "invalid-free",
               "mismatched-free", "hook-layer", "heap-corruption", "unrelated",   "usage"};
  for (const auto& each : hookcheck::detail::rules) ids.emplace_back(each.id);
  for (const auto& each : hookcheck::detail::causes) ids.emplace_back(each.id);
  for (const auto& each : hookcheck::detail::last_causes) ids.emplace_back(each.id);
  for (const std::string& id : ids) {
    const outcome done = run("", command + "explain " + id);
    CHECK(done.out.rfind(id + "\n", 0) == 0);
    CHECK(done.out.size() > 120);
    CHECK_FALSE(contains(done.out, "]("));
    CHECK_FALSE(contains(done.out, "\n#"));
  }
  CHECK(contains(run("", command + "explain dead-hook --format=json").out,
                 R"("id":"dead-hook","text":")"));
}
