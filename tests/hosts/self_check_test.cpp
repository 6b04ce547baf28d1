// The flags and variables of `self_check`, through the example program.
#include <algorithm>
#include <filesystem>
#include <sstream>
#include <support/expect.hpp>

using namespace support;

namespace {

const std::string example = build_root + "/examples/self_check ";
const std::string faulty = preload({mimalloc});

bool went_on(const outcome& done) { return done.status == 0 && contains(done.out, "own work"); }

}  // namespace

TEST_CASE("each mode prints and returns what it should") {
  const auto [mode, broken, overview, finding, status] =
      GENERATE(table<std::string, bool, bool, bool, int>({
          {"warn", false, false, false, -1},
          {"warn", true, false, true, -1},
          {"strict", false, false, false, -1},
          {"strict", true, false, true, 1},
          {"report", false, true, false, -1},
          {"report", true, true, true, -1},
          {"only", false, true, false, 0},
          {"only", true, true, true, 1},
          {"off", false, false, false, -1},
          {"off", true, false, false, -1},
      }));
  const std::string setup = broken ? faulty : "";
  for (const outcome& done : {run(setup, example + "--hookcheck=" + mode),
                              run(setup + "export HOOKCHECK=" + mode, example)}) {
    INFO(done);
    CHECK(contains(done.err, "hookcheck: malloc is") == overview);
    CHECK(contains(done.err, "error[misaligned-allocation]") == finding);
    CHECK(done.err.empty() == !(overview || finding));
    CHECK(went_on(done) == (status == -1));
    CHECK(done.status == std::max(status, 0));
  }
}

TEST_CASE("the default is to warn, and a flag wins over its variable") {
  CHECK(contains(run(faulty, example).err, "1 error, 0 warnings, 0 unchecked"));
  CHECK(run(faulty + "export HOOKCHECK=strict", example + "--hookcheck=off").err.empty());
}

TEST_CASE("a bad flag names the valid values and returns 2") {
  const auto [flag, valid] = GENERATE(table<std::string, std::string>({
      {"--hookcheck=loud", "warn, strict, report, only and off"},
      {"--hookcheck=", "warn, strict"},
      {"--hookcheck-format=xml", "text and json"},
      {"--hookcheck-format", "--hookcheck-format=F"},
      {"--hookcheck-output=", "%h, %p and %r"},
      {"--hookcheck-output=a%x", "%h, %p and %r"},
      {"--hookcheck-ignore=split-heap,typo", "dangling-hook"},
      {"--hookcheck-colour=no", "--hookcheck-ignore=IDS"},
  }));
  const outcome done = run("", example + flag);
  CHECK(done.status == 2);
  CHECK(contains(done.err, "bad flag '" + flag + "'"));
  CHECK(contains(done.err, valid));
}

TEST_CASE("a bad variable is named, as text, and then ignored") {
  const outcome done = run("export HOOKCHECK=$'lo\\033ud'", example);
  CHECK(went_on(done));
  CHECK(done.err ==
        "hookcheck: ignoring HOOKCHECK='lo\\x1bud': the modes are warn, strict, report, only and "
        "off\n");
}

TEST_CASE("an ignored finding is counted, and is no error") {
  const outcome done =
      run(faulty, example + "--hookcheck --hookcheck-ignore=split-heap,misaligned-allocation");
  CHECK(done.status == 0);
  CHECK(contains(done.err, "0 errors, 0 warnings, 0 unchecked, 1 ignored"));
  CHECK(run(faulty + "export HOOKCHECK_IGNORE=misaligned-allocation", example).err.empty());
}

TEST_CASE("an unknown id in HOOKCHECK_IGNORE is named, and spoils no other") {
  const outcome done =
      run(faulty + "export HOOKCHECK=strict HOOKCHECK_IGNORE=typo,misaligned-allocation", example);
  CHECK(went_on(done));
  CHECK(contains(done.err, "in HOOKCHECK_IGNORE, there is no finding 'typo'; the finding ids are"));
  CHECK_FALSE(contains(done.err, "error["));
}

TEST_CASE("reports go to the end of the file that the pattern names") {
  const scratch folder;
  const std::string setup =
      "export PMI_RANK=7 HOOKCHECK_FORMAT=json HOOKCHECK_OUTPUT=" + folder.path;
  for (int round = 0; round < 2; ++round)
    CHECK(run(setup + "/%r%%", example + "--hookcheck").err.empty());
  CHECK(outcome{0, "", read_file(folder.path + "/7%"), ""}.reports().size() == 2);

  const outcome done = run(setup + "/%h.%p\necho -n $HOSTNAME.$$", example + "--hookcheck");
  CHECK(std::filesystem::exists(folder.path + "/" + done.out));
}

TEST_CASE("an unwritable path is named, and the report is not lost") {
  const auto [path, cause] =
      GENERATE(table<std::string, std::string>({{"missing/report", "no such file"},
                                                {"/dev/full", "no space"},
                                                {".", "is a directory"},
                                                {"fifo", "nothing is reading"}}));
  const outcome done = run("mkfifo fifo", example + "--hookcheck --hookcheck-output=" + path);
  CHECK(done.status == 0);
  CHECK(contains(done.err, "cannot write to " + path));
  CHECK(contains(done.err, cause));
  CHECK(contains(done.err, "malloc is glibc"));
}

TEST_CASE("a closed pipe does not kill the host") {
  const outcome done =
      run("mkfifo fifo; exec 3<>fifo >fifo 3<&-", example + "--hookcheck --hookcheck-output=-");
  CHECK(done.status == 0);
  CHECK(contains(done.err, "malloc is glibc"));
}

TEST_CASE("a report is one write") {
  const outcome done =
      run("", "strace -e trace=write,writev -o /dev/stdout -E LD_PRELOAD=" + mimalloc + " " +
                  example + "--hookcheck");
  CHECK(done.out.rfind("write(2, \"hookcheck: malloc is", 0) == 0);
  CHECK(done.out.find("write", 1) == std::string::npos);
}

TEST_CASE("a healthy report fits a screen, and shows known settings only") {
  const std::string setup = GENERATE(std::string{}, preload({jemalloc}));
  const outcome done = run(setup + "export MALLOC_ARENA_MAX=2 ARENA_MAX=hidden UCX_SECRET=hidden",
                           example + "--hookcheck");
  INFO(done);
  CHECK(std::count(done.err.begin(), done.err.end(), '\n') <= 24);
  std::istringstream lines{done.err};
  for (std::string line; std::getline(lines, line);) CHECK(line.size() <= 80);
  CHECK(contains(done.err, "MALLOC_ARENA_MAX=2"));
  CHECK_FALSE(contains(done.err, "hidden"));
}

TEST_CASE("the report has the host's limits and the owner of SIGSEGV") {
  const std::string text =
      run("ulimit -s 4096 -l 64\n" + preload({libucs}), example + "--hookcheck").err;
  CHECK(contains(text, "stack 4 MiB, core 0, locked memory 64 KiB"));
  CHECK(contains(text, "SIGSEGV libucs.so.0"));
}

TEST_CASE("the report says where a core file would go, or why there will be none") {
  const auto core_line = [](const std::string& limit, const std::string& pattern) {
    return run("mount -t tmpfs none /proc/sys/kernel; echo '" + pattern +
                   "' >/proc/sys/kernel/core_pattern; ulimit -Sc " + limit,
               example + "--hookcheck", "unshare --map-root-user --mount")
        .err;
  };
  CHECK(contains(core_line("0", "core"), "core file: none: the core size limit"));
  CHECK(contains(core_line("100", "/tmp/core.%p"), "core file: /tmp/core.%p"));
  CHECK(contains(core_line("100", "/missing/core"), "none: /missing/ is not writable"));
  CHECK(contains(core_line("0", "|/bin/collect %p"), "core file: handed to /bin/collect\n"));
}

TEST_CASE("colour is for a terminal only, and not under NO_COLOR or a launcher") {
  const auto on_terminal = [](const std::string& variables) {
    return run("", "script -qec " +
                       shell_quote(variables + " LD_PRELOAD=" + mimalloc + " " + example) +
                       " /dev/null")
        .out;
  };
  CHECK(contains(on_terminal("TERM=xterm"), "\033[1;31merror"));
  CHECK(contains(on_terminal("TERM=xterm NO_COLOR=1"), "hookcheck: error["));
  CHECK(contains(on_terminal("TERM=xterm PMIX_RANK=3"), "hookcheck: error["));
  CHECK(contains(run(faulty + "export TERM=xterm PMIX_RANK=3", example).err, "where: rank 3 on "));
}

TEST_CASE("the self-check imports no allocation or mapping function") {
  const outcome done =
      run("", example + "--hookcheck --hookcheck-format=json --hookcheck-output=-");
  REQUIRE(done.only_report().routes.size() > 40);
  for (const route& way : done.only_report().routes) {
    INFO(way.entry_point);
    CHECK_FALSE(contains(way.callers, "self_check"));
  }
}

TEST_CASE("a program can go through the findings, in C++, C and Fortran") {
  CHECK(run("", subject() + "list_findings").out.empty());
  CHECK(run(faulty, subject() + "list_findings").out ==
        "error misaligned-allocation of mimalloc; $ unset LD_PRELOAD; upgrade mimalloc "
        "(microsoft/mimalloc#700)\n");
  const std::string library =
      " -L" + build_root + "/lib -lhookcheck -Wl,-rpath," + build_root + "/lib\n";
  for (const std::string& compile :
       {"gcc -I" + source_root + "/include " + source_root + "/examples/self_check.c",
        "gfortran " + source_root + "/bindings/hookcheck.f90 " + source_root +
            "/examples/self_check.f90"}) {
    CHECK(contains(run(compile + library + faulty, "./a.out").out,
                   "\nerror misaligned-allocation: unset LD_PRELOAD\n"));
  }
}
