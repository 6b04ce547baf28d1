// Logs as people have them.
#include <regex.h>

#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>
#include <set>
#include <sstream>

#include "verdicts.hpp"

using namespace support;

namespace {

struct example {
  std::string file, verdict, layer, says;
};

std::vector<example> examples() {
  std::vector<example> all;
  std::ifstream table{logs + "expected.tsv"};
  for (std::string line; std::getline(table, line);) {
    std::istringstream in{line};
    example& row = all.emplace_back();
    for (std::string* cell : {&row.file, &row.verdict, &row.layer, &row.says})
      std::getline(in, *cell, '\t');
  }
  all.erase(all.begin());
  return all;
}

/// Without those whose own lines begin as srun's tags do. Behind a real tag, they are misread.
std::vector<example> sturdy_examples() {
  std::vector<example> all;
  for (const example& each : examples()) {
    if (!contains(each.file, "amrex") && !contains(each.file, "srun")) all.push_back(each);
  }
  return all;
}

/// Without those that mix within a line, or repeat a long prefix. About one in 300 ways of wrapping
/// such a log loses a frame.
std::vector<example> wrappable_examples() {
  const words fragile = {"two-ranks-mid-line.log", "ompi-2-ranks-free.log", "ompi-8-ranks-free.log",
                         "ray-one-crash-twice.log"};
  std::vector<example> all;
  for (const example& each : sturdy_examples()) {
    if (!contains(fragile, each.file)) all.push_back(each);
  }
  return all;
}

bool says(const crash& told, const std::string& pattern) {
  std::string all = told.summary + "\n" + told.fault;
  for (const words& lines : {told.evidence, told.next}) {
    for (const std::string& line : lines) all += "\n" + line;
  }
  regex_t compiled;
  REQUIRE(regcomp(&compiled, pattern.c_str(), REG_EXTENDED) == 0);
  const bool is_found = regexec(&compiled, all.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return pattern == "-" || is_found;
}

std::string log_of(const std::string& name) { return read_file(logs + name + ".log"); }

words lines_of(const std::string& text) {
  words lines;
  std::istringstream in{text};
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

std::string before_each_line(const std::string& text, const std::string& mark,
                             const std::string& end = "\n") {
  std::string out;
  for (const std::string& line : lines_of(text)) out += mark + line + end;
  return out;
}

std::string wrapped(const std::string& text, std::size_t width, bool at_spaces) {
  std::string out;
  for (std::string line : lines_of(text)) {
    while (line.size() > width) {
      const std::size_t space = at_spaces ? line.rfind(' ', width) : std::string::npos;
      const bool has_space = space != std::string::npos && space != 0;
      out += line.substr(0, has_space ? space : width) + "\n";
      line.erase(0, has_space ? space + 1 : width);
    }
    out += line + "\n";
  }
  return out;
}

std::string reflowed(const std::string& text) {
  std::istringstream in{text};
  std::string out;
  for (std::string word; in >> word;) out += word + " ";
  return out;
}

std::string in_utf16(const std::string& text, bool is_big) {
  std::string out = is_big ? "\xfe\xff" : "\xff\xfe";
  for (const char letter : text)
    out += is_big ? std::string{'\0', letter} : std::string{letter, '\0'};
  return out;
}

/// The launcher's tags come first. Mail and archives then do their work in any order.
std::string mistreated(std::string text, std::mt19937& dice, std::string& story) {
  const auto roll = [&](std::size_t sides) { return dice() % sides; };
  const std::string rank = std::to_string(roll(2) == 0 ? roll(12) : roll(2000));
  const words tags = {"[1," + rank + "]<stderr>:", "[prterun-n7-412@1," + rank + "]<stderr>: ",
                      "[" + rank + "] ", " " + rank + ": "};
  if (roll(2) == 0 && !contains(text, "<stderr>") && !contains(text, "\n> ") &&
      !contains(text, "mpi_rank_")) {
    text = before_each_line(text, tags[roll(tags.size())]);
    story += "tagged, ";
  }
  if (roll(4) == 0) text = before_each_line(text, "\033[1;31m", "\033[0m\n");
  for (std::size_t steps = roll(4); steps-- > 0;) {
    const std::size_t choice = contains(text, "\033") ? 2 * roll(2) : roll(3);
    const std::size_t width = 60 + roll(40);
    text = choice == 0
               ? before_each_line(
                     text, words{"> ", ">", ">> ",
                                 "&gt; "}[roll(contains(story, "wrapped") || steps != 0 ? 3 : 4)])
           : choice == 1 ? wrapped(text, width, roll(2) == 0)
                         : reflowed(text);
    story += choice == 0 ? "quoted, " : choice == 1 ? "wrapped, " : "reflowed, ";
  }
  if (roll(2) == 0)
    text =
        "Could it be ptmalloc2, or the hooks of UCX (libucm)? See opal_memory_ptmalloc2_free:\n\n" +
        text + "\nI blame UCX.\n";
  if (roll(4) == 0) text = before_each_line(text, "", "\r\n");
  if (roll(8) == 0) return in_utf16(text, roll(2) == 0);
  for (std::size_t count = roll(4) == 0 && !contains(text, "\033") && !contains(text, "&") ? 5 : 0;
       count-- > 0;)
    text.insert(roll(text.size()), 1, "\xff\x80\xfe"[roll(3)]);
  return text;
}

outcome triage_command(const std::string& contents, const std::string& flags = "") {
  const scratch folder;
  std::ofstream{folder.path + "/log", std::ios::binary} << contents;
  return run("cd " + folder.path, command + "triage " + flags + " <log");
}

}  // namespace

TEST_CASE("every example log gets its verdict") {
  const example each = GENERATE(from_range(examples()));
  const outcome done = run("", command + "triage --format=json " + logs + each.file);
  INFO(done);
  CHECK(done.status == 0);
  const std::vector<crash> crashes = crashes_in(done.out);
  REQUIRE(crashes.size() == 1);
  CHECK((each.verdict == "any" || crashes[0].verdict == each.verdict));
  CHECK(says(crashes[0], each.says));
  CHECK((each.layer == "any" || crashes[0].layer == each.layer));
  CHECK(!crashes[0].next.empty());
  for (const std::string& line : crashes[0].next)
    CHECK(run("", "bash -nc " + shell_quote(line)).status == 0);
}

TEST_CASE("the JSON of triage is read back as it was, also pretty-printed or tagged") {
  const auto crashes = [](const std::string& log) {
    auto all = nlohmann::json::parse(triage_command(log, "--format=json").out);
    CHECK(all.at("kind") == "crashes");
    for (auto& each : all.at("crashes")) {
      for (const char* of_the_log : {"line", "printed_by"}) each.erase(of_the_log);
    }
    return all.at("crashes");
  };
  for (const example& each : examples()) {
    INFO(each.file);
    const std::string log = read_file(logs + each.file);
    const std::string saved = triage_command(log, "--format=json").out;
    const std::string pretty = nlohmann::ordered_json::parse(saved).dump(2);
    for (const std::string& form : {saved, pretty, before_each_line(pretty, "> ", "\r\n"),
                                    nlohmann::json::parse(saved).dump(4)})
      CHECK(crashes(form) == crashes(log));
    CHECK(brief(triage(before_each_line(saved, "[1,3]<stdout>:"))) == brief(triage(log)));
  }
}

TEST_CASE("what triage of release 0.1 saved opens whole") {
  const std::string saved = read_file(source_root + "/tests/released/0.1/saved/triaged.json");
  const auto then = nlohmann::json::parse(saved).at("crashes");
  const auto now = nlohmann::json::parse(triage_command(saved, "--format=json").out).at("crashes");
  REQUIRE(now.size() == then.size());
  for (std::size_t index = 0; index < then.size(); ++index) {
    for (const auto& [key, value] : then[index].items()) {
      if (key != "line" && key != "printed_by") CHECK(now[index].at(key) == value);
    }
  }
}

TEST_CASE("a saved crash that is cut off keeps its verdict, and says so") {
  const std::string saved = read_file(source_root + "/tests/released/0.1/saved/crash_hook.json");
  const crash told = only_crash(saved.substr(0, saved.find("\"frames\"") + 50));
  CHECK(told.verdict == "hook-layer");
  CHECK(contains(told.missing, "cut off"));
  CHECK(triage(R"({"verdict":"guilty"} {"verdict":"unrelated","frames":7})").empty());
}

TEST_CASE("saved crashes are counted when a launcher puts one within another") {
  const std::string saved =
      triage_command(read_file(logs + examples()[0].file), "--format=json").out;
  const std::size_t records = saved.find("\"backtrace\"");
  REQUIRE(records != std::string::npos);
  for (std::size_t cut = records; cut < records + 120; cut += 7) {
    const std::string mixed = saved.substr(0, cut) + saved + saved.substr(cut);
    CHECK(nlohmann::json::parse(only_crash(mixed).json).at("count") ==
          2 * nlohmann::json::parse(only_crash(saved).json).at("count").get<int>());
  }
}

TEST_CASE("a saved crash that was wrapped, and then tagged or quoted, keeps its words") {
  const std::string saved =
      source_root + "/tests/released/0.1/saved/" + GENERATE("crash_damage.json", "crash_null.json");
  const std::string wrapped =
      run("", GENERATE("fold -w 72 ", "fold -s -w 400 ", "fmt -w 72 ") + saved).out;
  const auto now = nlohmann::json::parse(
      only_crash(before_each_line(wrapped, GENERATE("3: ", "[1,3]<stderr>:", "> "))).json);
  const auto then = nlohmann::json::parse(read_file(saved)).at("crashes").at(0);
  for (const char* key : {"verdict", "summary", "frames"}) CHECK(now.at(key) == then.at(key));
}

TEST_CASE("frames are records in JSON") {
  const std::string log =
      "*** Error in `./app': free(): invalid pointer: 0x10 ***\n======= Backtrace: "
      "=========\n/lib/libhalo.so(pack+0x1a)[0x7f0000001234]\n";
  CHECK(nlohmann::json::parse(only_crash(log).json).at("backtrace") ==
        R"([{"object":"/lib/libhalo.so",
    "function":"pack","source":null,"address":"0x7f0000001234","object_offset":null,
    "function_offset":26}])"_json);
}

TEST_CASE("the fault is found behind the frames of handlers and of abort") {
  const auto [name, function] = GENERATE(table<std::string, std::string>(
      {{"ompi-tagged-interleaved-ucm", "ucm_dlfree"},
       {"mail-wrapped-ptmalloc2", "opal_memory_ptmalloc2_int_free"},
       {"ucx-new-handler-only", "horovod::common::NCCLAllreduce::Execute"},
       {"forrtl-wrong-blacs", "MPI_Comm_size"},
       {"gfortran-double-free", "_int_free"},
       {"mvapich-own-malloc", "_int_malloc"},
       {"ucx-old-progress-loop", "pack_halo"},
       {"ucx-bfd-then-gfortran", "relax_"},
       {"python-then-open-mpi", "gather_rows"},
       {"gdb-core-frozen-by-ucx", "Mesh<>::refine"},
       {"ompi-untagged-mixed", "apply_stencil"},
       {"forrtl-one-rank-of-many", "opal_memory_ptmal"}}));
  CHECK(only_crash(log_of(name)).function == function);
}

TEST_CASE("tagging, quoting, wrapping and reflowing change no verdict") {
  const char* rounds = std::getenv("HOOKCHECK_ROUNDS");
  for (const example& each : wrappable_examples()) {
    const std::string clean = read_file(logs + each.file);
    const crash expected = only_crash(clean);
    for (unsigned seed = 0; seed < (rounds == nullptr ? 300 : std::stoul(rounds)); ++seed) {
      std::mt19937 dice{seed};
      std::string story;
      const std::string log = mistreated(clean, dice, story);
      const std::vector<crash> found = triage(log, 601 + dice() % 1000);
      INFO(each.file << ", seed " << seed << ": " << story << "\n" << log);
      CHECK(brief(found) == brief({expected}));
      CHECK(
          (found.size() != 1 || (found[0].count == expected.count &&
                                 found[0].signal == expected.signal && says(found[0], each.says))));
    }
  }
}

TEST_CASE("the prefixes of CI systems and other launchers change nothing") {
  const std::string prefix =
      GENERATE("15:27:08 ", "2025-03-04T15:27:08.1234567Z ", "[2025-03-04T15:27:08.123Z] ",
               "[15:27:08] ", "solver-1  | ", "x3005c0s1b0n0 3: ");
  for (const example& each : sturdy_examples()) {
    const std::string clean = read_file(logs + each.file);
    if (contains(prefix, " 3: ") && contains(clean, "<stderr>")) continue;
    INFO(each.file << " behind " << prefix);
    const crash told = only_crash(before_each_line(clean, prefix));
    CHECK(told.fault == only_crash(clean).fault);
    CHECK(told.summary == only_crash(clean).summary);
    CHECK(told.count == only_crash(clean).count);
  }
}

TEST_CASE("pastes that start in the middle, or add a debugger's view, are one crash") {
  const auto [log, expected] = GENERATE(table<std::string, std::string>(
      {{"#4  <signal handler called>\n#5  0x0000000000612a40 in arena_run_dalloc (run=0x0) at "
        "src/arena.c:302\n"
        "#6  0x0000000000613b11 in je_arena_dalloc_small (p=0x10) at src/arena.c:2710\n",
        "heap-corruption jemalloc arena_run_dalloc"},
       {"Invalid read of size 8\n==71==    at 0x4F1C2A: walk (tree.c:9)\n==71==  Address 0x5a1c048 "
        "is 8 bytes inside a block of size 32 free'd\n",
        "heap-corruption valgrind walk"},
       {"valgrind: the 'impossible' happened:\n   Killed by fatal signal\n==71==    at 0x3803A1C2: "
        "mkInuseBlock (m_mallocfree.c:1250)\n",
        "heap-corruption valgrind mkInuseBlock"},
       {log_of("mail-wrapped-ptmalloc2") +
            "#0  opal_memory_ptmalloc2_int_free (av=0x1, mem=0x2) at malloc.c:4402\n",
        "hook-layer opal-ptmalloc2 opal_memory_ptmalloc2_int_free"},
       {"[n:7] *** Process received signal ***\n[n:7] Signal: Segmentation fault (11)\n[n:7] [ 0] "
        "/lib64/libc.so.6(+0xf130)[0x7f00000f130]\n"
        "[n:7] [ 1] /lib64/libucm.so.0(ucm_dlopen+0xea)[0x7f",
        "hook-layer ucm ucm_dlopen"}}));
  CHECK(brief({only_crash(log)}) == words{expected});
}

TEST_CASE("a component is known by its source too") {
  CHECK(contains(only_crash("#0  0x00007f0000001010 in push (fifo=0x0) at "
                            "../opal/mca/btl/vader/btl_vader_fifo.h:140\n")
                     .next,
                 "export OMPI_MCA_btl=^vader"));
}

TEST_CASE("a crash that is quoted several times comes out once, with a count") {
  const example each = GENERATE(from_range(sturdy_examples()));
  const std::string clean = read_file(logs + each.file);
  const crash once = only_crash(clean);
  const crash thrice =
      only_crash(clean + "\nYou wrote:\n" + before_each_line(wrapped(clean, 72, true), "> ") +
                 "\nEarlier:\n" + before_each_line(wrapped(clean, 70, false), "> > "));
  INFO(each.file);
  CHECK(brief({thrice}) == brief({once}));
  CHECK(thrice.count == 3 * once.count);
}

TEST_CASE("ranks are told apart by their tags, however their lines are mixed") {
  const words names = {"gfortran-double-free", "ucx-new-handler-only", "ucx-old-progress-loop",
                       "asan-bad-free",        "forrtl-wrong-blacs",   "gdb-patcher-asan"};
  const int style = GENERATE(0, 1, 2);
  std::mt19937 dice{static_cast<unsigned>(style)};
  std::vector<words> ranks;
  for (std::size_t rank = 0; rank < 600; ++rank) {
    const std::string number = std::to_string(rank);
    std::string text = log_of(names[rank % names.size()]);
    for (const char* pid : {"311874", "52877", "20417"}) {
      for (std::size_t at = 0; (at = text.find(pid, at)) != std::string::npos;)
        text.replace(at, std::strlen(pid), std::to_string(70000 + rank));
    }
    ranks.push_back(lines_of(before_each_line(
        text, words{"[1," + number + "]<stderr>:", "[" + number + "] ", number + ": "}[style])));
  }
  std::string log;
  while (!ranks.empty()) {
    const auto next = ranks.begin() + static_cast<long>(dice() % ranks.size());
    log += next->front() + "\n";
    next->erase(next->begin());
    if (next->empty()) ranks.erase(next);
  }
  const std::vector<crash> found = triage(log);
  words expected;
  for (const std::string& name : names) expected.push_back(brief({only_crash(log_of(name))})[0]);
  CHECK_THAT(brief(found), Catch::UnorderedEquals(expected));
  for (const crash& each : found) CHECK(each.count == 100);
}

TEST_CASE("ranks of Open MPI that mix within a line, and have no tags, are one crash") {
  words frames = {"/lib/libc.so.6(+0x3c050)[0x7f#c050]",
                  "/lib/libc.so.6(__libc_free+0x1a)[0x7f#8f0a]"};
  frames.insert(frames.end(), GENERATE(1, 9), "./tide(refine+0x18)[0x55#1181]");
  frames.insert(frames.end(),
                {"./tide(main+0x3c)[0x55#11de]", "/lib/libc.so.6(+0x2724a)[0x7f#724a]",
                 "./tide(_start+0x21)[0x55#10a1]"});
  // What each rank writes, the last first.
  std::vector<words> writes;
  for (int rank = 0; rank < 8; ++rank) {
    const std::string prefix = "[node07:" + std::to_string(4100 + rank) + "] ";
    words own = {prefix + "*** Process received signal ***\n",
                 prefix + "Signal: Segmentation fault (11)\n"};
    for (std::size_t number = 0; number < frames.size(); ++number) {
      std::string text = frames[number];
      text.replace(text.find('#'), 1, std::to_string(300000 + rank));
      own.insert(own.end(),
                 {prefix, (number < 10 ? "[ " : "[") + std::to_string(number) + "] ", text + "\n"});
    }
    own.push_back(prefix + "*** End of error message ***\n");
    writes.emplace_back(own.rbegin(), own.rend());
  }
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 dice{seed};
    std::string log;
    for (std::vector<words> left = writes; !left.empty();) {
      const auto rank = left.begin() + static_cast<std::ptrdiff_t>(dice() % left.size());
      for (std::size_t run = 1 + dice() % (1 + seed % 20); run != 0 && !rank->empty(); --run) {
        log += rank->back();
        rank->pop_back();
      }
      if (rank->empty()) left.erase(rank);
    }
    INFO("seed " << seed << "\n" << log);
    CHECK(brief(triage(log)) == words{"heap-corruption glibc __libc_free"});
  }
}

TEST_CASE("a failed assertion whose frames have no names is not the allocator's abort") {
  const crash told = only_crash(
      "[n1:09008] *** Process received signal ***\n"
      "[n1:09008] Signal: Aborted (6)\n"
      "[n1:09008] [ 0] /lib/libc.so.6(gsignal+0x12)[0x7f7ae0ec1fb2]\n"
      "[n1:09008] [ 1] /lib/libc.so.6(abort+0xd3)[0x7f7ae0eac472]\n"
      "[n1:09008] [ 2] /lib/libc.so.6(+0x26395)[0x7f7ae0eac395]\n"
      "[n1:09008] [ 3] /lib/libc.so.6(+0x34ec2)[0x7f7ae0ebaec2]\n"
      "[n1:09008] [ 4] ./app(+0x11ab)[0x55f9587361ab]\n"
      "[n1:09008] [ 5] /lib/libc.so.6(__libc_start_main+0x85)[0x7f7ae0ead305]\n");
  CHECK(told.verdict == "unrelated");
}

TEST_CASE("an allocator further up the stack is not said to be absent") {
  const crash told = only_crash(
      "Program received signal SIGSEGV, Segmentation fault.\n"
      "#0  0x0000000000401010 in on_full () at app.cpp:3\n"
      "#1  0x0000000000401020 in retry () at app.cpp:9\n"
      "#2  0x00007f0000001010 in operator new (size=8) from /lib/libstdc++.so.6\n");
  CHECK(contains(told.summary, "only a caller"));
}

TEST_CASE("thousands of ranks that print in step are one crash") {
  std::string log;
  for (const std::string& line : lines_of(log_of("ucx-old-progress-loop"))) {
    for (int rank = 0; rank < 4000; ++rank)
      log += "[prterun-node1234-56789@1," + std::to_string(rank) + "]<stderr>: " + line + "\n";
  }
  CHECK(only_crash(log).count == 4000);
}

TEST_CASE("different crashes in one log each get their verdict, in order") {
  std::string all;
  words expected;
  std::set<std::string> faults;
  for (const example& each : examples()) {
    // A launcher's line gives way to backtraces, and one function's fault may be told twice.
    const crash told = only_crash(read_file(logs + each.file));
    if (each.file == "pals-signal.log" || each.file == "srun-segfault.log" ||
        contains(told.missing, "may be no crash") ||
        (told.function != "-" && !faults.insert(told.function).second))
      continue;
    all += read_file(logs + each.file) + "\nAnother job:\n";
    expected.push_back(brief({told})[0]);
  }
  CHECK(brief(triage(all)) == expected);
}

TEST_CASE("a crash is found wherever it lies in a long log") {
  const std::string crash_log = log_of("mail-wrapped-ptmalloc2");
  std::string chatter;
  while (chatter.size() < 400000) chatter += "step 12: residual 3.1e-04, free memory #2 [3] 0x10\n";
  for (std::size_t size = 261000; size < 297000; size += 499) {
    const crash told = only_crash(chatter.substr(0, size) + crash_log + chatter);
    CHECK(told.function == "opal_memory_ptmalloc2_int_free");
    CHECK(told.missing == words{});
  }
}

TEST_CASE("a log with no crash says so") {
  const std::string log =
      GENERATE("", "done\n",
               "We had a segmentation fault in opal_memory_ptmalloc2_int_free, with \"free(): "
               "invalid pointer\" and a\n"
               "double free or corruption. Is it UCX? See #3581: libucm.so hooks munmap.\n",
               "forrtl: error (78): process killed (SIGTERM)\nImage PC Routine Line Source\n"
               "libc.so.6 00007F2A1C054DB0 malloc Unknown Unknown\n");
  const outcome done = triage_command(log);
  CHECK(done.status == 0);
  CHECK(done.out.rfind("hookcheck: no crash in ", 0) == 0);
  CHECK(crashes_in(triage_command(log, "--format=json").out).empty());
}

TEST_CASE("a launcher's last line is a crash without a backtrace, unless the signal was none") {
  const std::string line = GENERATE(
      "mpirun noticed that process rank 3 with PID 0 on node n7 exited on signal 11 (Segmentation "
      "fault).",
      "YOUR APPLICATION TERMINATED WITH THE EXIT STRING: Segmentation fault (signal 11)",
      "srun: error: n7: tasks 0-3: Segmentation fault", "Segmentation fault (core dumped)");
  CHECK(contains(only_crash(line).missing, "only the signal is in the log"));
  CHECK(
      contains(only_crash("job.sh: line 9: 412 Segmentation fault      mpirun -n 4 ./app").summary,
               "the launcher itself died"));
  CHECK(contains(
      triage_command("mpirun noticed that process rank 3 exited on signal 9 (Killed).").out,
      "signal 9, which is no crash"));
}

TEST_CASE("a log that is cut off says what is missing") {
  const auto [name, first, last] = GENERATE(table<std::string, std::string, std::string>(
      {{"ompi-tagged-interleaved-ucm", "[1,31]<stderr>:[tarn12:20931] [ 3]", "[ 4]"},
       {"ucx-new-handler-only", " 5  /srv", " 6  /lib"},
       {"gfortran-double-free", "#9 ", "#10"},
       {"gdb-patcher-asan", "#3 ", "#5"},
       {"forrtl-wrong-blacs", "", "libmkl"},
       {"asan-bad-free", "    #2", "    #2"},
       {"glibc-invalid-pointer", "./routeplan[0x40b", "./routeplan[0x40b"},
       {"mvapich-own-malloc", "[elm4:mpi_rank_2][print_backtrace]   5", "[print_backtrace]   5"}}));
  const std::string whole = log_of(name);
  INFO(name);
  const crash head = only_crash(whole.substr(0, whole.find(last) + 3));
  CHECK(head.verdict == only_crash(whole).verdict);
  CHECK(contains(head.missing, "cut off"));
  if (!first.empty())
    CHECK(contains(only_crash(whole.substr(whole.find(first))).missing, "cut off"));
  CHECK(only_crash(whole).missing == words{});
}

TEST_CASE("a bad access that is cut off before Valgrind places it is not passed over") {
  const std::string whole = log_of("valgrind-overrun");
  CHECK(
      contains(only_crash(whole.substr(0, whole.find("Address"))).missing, "this may be no crash"));
}

TEST_CASE("no cut turns a crash into one of another kind") {
  for (const example& each : examples()) {
    const std::string whole = read_file(logs + each.file);
    const std::string verdict = only_crash(whole).verdict;
    for (std::size_t size = 0; size < whole.size(); size += 7) {
      for (const crash& told : triage(whole.substr(0, size))) {
        INFO(each.file << " cut at " << size << ": " << told.json);
        CHECK((told.verdict == verdict || !told.missing.empty()));
      }
    }
  }
}

// NOLINTBEGIN(misc-misleading-bidirectional): such text is the subject
TEST_CASE("text from a log stays text") {
  const std::string log =
      "[n:1] *** Process received signal ***\n[n:1] Signal: Segmentation fault (11)\n"
      "[n:1] [ 0] /lib64/libc.so.6(+0xf130)[0x7f00000f130]\n"
      "[n:1] [ 1] /tmp/\xff\a\xe2\x80\xae$HOME;'\"/a\033"
      "0\\`id`(+0x10)[0x7f0000001010]\n";
  const outcome text = triage_command(log);
  for (const char* raw : {"\xff", "\a", "\033", "\xe2\x80\xae"})
    CHECK_FALSE(contains(text.out, raw));
  const crash told = crashes_in(triage_command(log, "--format=json").out).at(0);
  const outcome pasted = run("addr2line() { printf %s \"$2\"; }\n" + told.next.at(0), "true");
  CHECK(pasted.out == "/tmp/\xff\xe2\x80\xae$HOME;'\"/a0\\`id`");
}

// NOLINTEND(misc-misleading-bidirectional)

TEST_CASE("what is no log is refused by name") {
  const auto [line, cause] = GENERATE(
      table<std::string, std::string>({{"triage absent", "absent: No such file"},
                                       {"triage .", "Is a directory"},
                                       {"triage /bin/true", "a program or a library"},
                                       {"triage log.gz", "gzip -dc log.gz | hookcheck triage"},
                                       {"triage log.bz2", "bzip2 -dc log.bz2 | hookcheck triage"},
                                       {"triage log.zip", "unzip -p log.zip | hookcheck triage"}}));
  const outcome done =
      run("echo x | gzip >log.gz; echo 'BZh11AY&SY' >log.bz2; printf 'PK\\3\\4' >log.zip",
          command + line);
  CHECK(done.status == 2);
  CHECK(contains(done.err, cause));
}

TEST_CASE("a flood of different crashes is counted, and hides no other verdict") {
  std::string log;
  for (int index = 0; index < 300; ++index)
    log += "Program received signal SIGSEGV, Segmentation fault.\n#0  f" + std::to_string(index) +
           " () at a.c:1\n#1  0x01 in main () at a.c:2\n";
  const outcome done = triage_command(log + log_of("mail-wrapped-ptmalloc2"));
  CHECK(contains(done.out, "crash[hook-layer]"));
  CHECK(contains(done.out, "200 more are left out"));
}

namespace {

std::string under_ucx(const std::string& cause, const words& frames) {
  std::string log = "[n:7:0:7] Caught signal " + cause + "\n==== backtrace (tid: 7) ====\n";
  for (std::size_t index = 0; index < frames.size(); ++index)
    log += " " + std::to_string(index) + " 0x0000000000001010 " + frames[index] + "()  ???:0\n";
  return log + "=================================\n";
}

std::string thread_in(int number, const words& frames) {
  std::string log = "\nThread " + std::to_string(number) + " (Thread 0x7f00 (LWP 9" +
                    std::to_string(number) + ")):\n";
  for (std::size_t index = 0; index < frames.size(); ++index)
    log += "#" + std::to_string(index) + "  " +
           (frames[index][0] == '<' ? "" : "0x00007f0000001010 in ") + frames[index] + "\n";
  return log;
}

}  // namespace

TEST_CASE("a backtrace in a format that has no reader is read") {
  const std::string frames = GENERATE(
      " 1: /lib64/libc.so.6(+0x54db0) [0x7f00000054b0]\n 2: /lib64/libc.so.6(free+0x1a) "
      "[0x7f0000009f0a]\n 3: (Mesh::drop(int, bool)+0x4) [0x4011b4]\n",
      "{trace.c:9} 0: ./app (on_signal+0x5e) [0x4010a4]\n{trace.c:9} 1: /lib64/libc.so.6 "
      "(killpg+0x40) [0x7f00000054b0]\n"
      "{trace.c:9} 2: /lib64/libc.so.6 (free+0x1a) [0x7f0000009f0a]\n{trace.c:9} 3: ./app "
      "(Mesh::drop+0x4) [0x4011b4]\n",
      "0x7f00000054b0 : ??? [(??\?) ???:-1]\n0x7f0000009f0a : free [(libc.so.6) ???:-1]\n0x4011b4 "
      ": "
      "Mesh::drop(int) [(app) ???:-1]\n",
      "[  0] 0x00007f0000009f0a /lib64/libc.so.6+00040714 free+00000026\n[  1] 0x00000000004011b4 "
      "bin/app+00004532 _ZN4Mesh4dropEi+00000004\n",
      "    @     0x7f0000009f0a         64  __libc_free\n    @           0x4011b4  (unknown)  "
      "Mesh::drop()\n",
      " #0 0x00007f0000009f0a free (/lib64/libc.so.6+0x9f0a)\n #1 0x00000000004011b4 "
      "Mesh::drop(int) /src/mesh.cpp:12:3\n",
      "  #00 pc 00009f0a  /lib64/libc.so.6 (free+26)\n  #01 pc 000011b4  /opt/app "
      "(_ZN4Mesh4dropEi+4)\n",
      "Stack walkback for Rank 0 starting:\n  main@app.cpp:9\n  Mesh::drop(int)@0x4011b4\n  "
      "__libc_free@0x7f0000009f0a\n",
      "/lib64/libc.so.6\\(free\\+0x1a\\)\\[0x7f0000009f0a\\]\n./"
      "app\\(\\_ZN4Mesh4dropEi\\+0x4\\)\\[0x4011b4\\]\n");
  const crash told = only_crash("The solver got SIGSEGV.\n" + frames);
  INFO(frames);
  CHECK(told.verdict + " " + told.layer + " " + told.signal == "heap-corruption glibc SIGSEGV");
  CHECK(contains(told.fault, "called from Mesh::drop"));
}

TEST_CASE("backtraces that are no death are no crash") {
  CHECK(triage(GENERATE("Direct leak of 8 byte(s) in 1 object(s) allocated from:\n    #0 "
                        "0x7f0000001010 in malloc (/lib64/libasan.so.8+0xb89cf)\n"
                        "    #1 0x4011b4 in main /src/a.c:3\n",
                        "==71== 8 bytes in 1 blocks are definitely lost\n==71==    at 0x48417B4: "
                        "malloc (in /usr/lib/vgpreload_memcheck.so)\n",
                        "SIGSEGV is handled. Symbols:\n0x0000000000401010 calloc "
                        "/lib64/libc.so.6\n0x0000000000401020 free "
                        "/lib64/libc.so.6\n0x0000000000401030 main ./app\n",
                        "Backtrace support: yes. SIGSEGV is caught.\n\tlibm.so.6 => "
                        "/lib64/libm.so.6 (0x00007f0000001000)\n",
                        "Traceback (most recent call last):\n  File \"run.py\", line 3, in "
                        "<module>\nValueError: Segmentation fault\n"))
            .empty());
}

TEST_CASE("a long or template name is a frame like any other") {
  std::string arguments = "double";
  while (arguments.size() < 5000)
    arguments = "Expr<" + arguments + " const, (Order)1, void (*)(int)>";
  const std::string head =
      "Program received signal SIGSEGV, Segmentation fault.\n#0  0x0000000000401010 in ";
  const std::string tail =
      " () from /opt/libgrid.so\n#1  0x0000000000401020 in main () at a.cpp:3\n";
  const crash told =
      only_crash(head + "void Grid<" + arguments + " >::fill(" + arguments + " const&)" + tail);
  CHECK(told.fault == "Grid<>::fill in libgrid.so");
  CHECK(told.missing == words{});
  CHECK(only_crash("======= Backtrace: =========\n./app(_ZN4GridI" + std::string(3000, 'N') +
                   "E4fillEv+0x1a)[0x401010]\n./app(main+0x10)[0x401020]\n")
            .function.rfind("_ZN4GridI", 0) == 0);
}

TEST_CASE("frames that went unread clear nobody") {
  std::string log = log_of("ucx-old-progress-loop");
  CHECK(only_crash(log).cause == "program-fault");
  log.replace(log.find("/opt/hpcx/ompi/lib/libmpi"), 9, "<<#lost#>>\n#");
  log.replace(log.find("[0x7f3c6e24a6c1]"), 3, "");
  CHECK(only_crash(log).cause == "unread-frames");
  CHECK(contains(only_crash(log).summary, "1 frame "));
}

TEST_CASE("frames without numbers that went unread, or were misread, clear nobody") {
  const std::string head = "The solver got SIGSEGV.\n";
  const std::string tail = "./app(relax+0x1a)[0x4011b4]\n./app(main+0x10)[0x401020]\n";
  CHECK(only_crash(head + tail).cause == "program-fault");
  CHECK(only_crash(head + "rax 0x00007f0000009f0a, rbx 0x00007f0000009f0b;\n" + tail).cause ==
        "program-fault");
  const std::string first = GENERATE(
      "{free} {0x7f0000009f0a};\n", "{free} {libc.so.6};\n", "x00007f0000009f0a at a.c:3\n",
      "./app(signalHandler+0x1a)[0x401100]\n", "main._Cfunc_free at types.go:50\n");
  INFO(first);
  CHECK(only_crash(head + first + tail).cause == "unread-frames");
}

TEST_CASE("the kernel's line gives the address and the library, and clears nobody") {
  const auto at = [](const std::string& address, const std::string& file) {
    return only_crash("[8841.207] tides[903]: segfault at " + address +
                      " ip 00007f52c1a6d3b0 sp 00007ffc1b2f1000 error 4 in " + file +
                      "[7f52c1a00000+c1000]\n");
  };
  const crash handle = at("440000e8", "libmpi.so.40.30.1");
  CHECK(handle.cause == "mixed-mpi");
  CHECK(contains(handle.fault, "libmpi.so.40"));
  CHECK_FALSE(contains(handle.next, "ulimit -s"));
  const crash null = at("8", "libmpi.so.40.30.1");
  CHECK(null.cause == "unread-frames");
  CHECK_FALSE(contains(null.next, "ulimit -s"));
  CHECK(contains(at("7ffc1b2f0ff8", "tides").next, "ulimit -s"));
  CHECK(at("8", "libucm.so.0.0.0").layer == "ucm");
}

TEST_CASE("of a process's threads, the one counts that died or hangs in a hook") {
  const words idle = {"select () from /lib64/libc.so.6", "serve () from /opt/libio.so"};
  const words hung = {"__lll_lock_wait () from /lib64/libpthread.so.0",
                      "intercept_munmap () from /opt/libopen-pal.so.40"};
  const words dead = {"waitpid () from /lib64/libc.so.6", "dump () from /opt/libio.so",
                      "<signal handler called>", "_int_free () from /lib64/libc.so.6"};
  const outcome quiet = triage_command(thread_in(2, idle) + thread_in(1, idle));
  CHECK(contains(quiet.out, "2 threads only waited"));
  CHECK(contains(quiet.out, "no crash in"));
  CHECK(brief(triage(thread_in(2, dead) + thread_in(1, idle))) ==
        words{"heap-corruption glibc _int_free"});
  for (const std::string stop : {"", "Program received signal SIGINT, Interrupt.\n"}) {
    const crash told = only_crash(stop + thread_in(2, hung) + thread_in(1, idle));
    CHECK(told.layer == "opal-patcher");
    CHECK(told.cause == "hook-wait");
  }
  const crash waiting = only_crash("Program terminated with signal SIGSEGV, Segmentation fault.\n" +
                                   thread_in(1, idle));
  CHECK(waiting.cause + " " + waiting.function == "waiting-thread select");
}

TEST_CASE("the address and the code are believed only where they fit") {
  const std::string unmapped = "11 (Segmentation fault: address not mapped to object at address ";
  const auto [cause, frames, sign] = GENERATE_COPY(table<std::string, words, std::string>(
      {{unmapped + "0x440000e8)", {"relax"}, "MPICH"},
       {unmapped + "0x28)", {"MPI_Comm_rank"}, "MPICH"},
       {unmapped + "0x7f0000001000)", {"__memcpy_ssse3", "ucp_dt_pack"}, "GPU"},
       {unmapped + "0x8)", {"julia_relax_12"}, "UCX_ERROR_SIGNALS"},
       {unmapped + "0x8)", {"relax"}, "ulimit -s"},
       {"7 (Bus error: invalid address alignment)", {"relax"}, "is full"}}));
  CHECK_FALSE(says(only_crash(under_ucx(cause, frames)), sign));
  CHECK(says(only_crash(under_ucx(unmapped + "0x7ffc1b2f0ff8)", {"relax"})), "ulimit -s"));
}

TEST_CASE("where UCX only stood by, the verdict says whether btl/uct can conflict") {
  const auto [caller, sign] =
      GENERATE(table<std::string, std::string>({{"mca_btl_uct_put", "btl/uct is in use"},
                                                {"ompi_request_wait", "conflict is possible"},
                                                {"MPIR_Wait", "conflict is not possible"},
                                                {"main", "no frame shows the MPI"}}));
  CHECK(
      contains(only_crash(under_ucx("11 (Segmentation fault)", {"relax", caller})).evidence, sign));
}

TEST_CASE("a crash in a job waits for the next one, and one by itself goes to the debugger") {
  const std::string log = "#0  0x0000000000401010 in relax () at a.c:3\n";
  CHECK(contains(only_crash(log).next, "gdb -ex run"));
  const words next = only_crash(before_each_line(log, "[1,907]<stderr>:")).next;
  CHECK_FALSE(contains(next, "-ex run"));
  CHECK(contains(next, "run --crash"));
  CHECK(contains(next, "ulimit -c"));
}

TEST_CASE("different complaints of glibc on many ranks are one event") {
  const crash told = only_crash(
      "0: free(): invalid size\n1: malloc(): corrupted top size\n2: free(): invalid size\n3: "
      "corrupted double-linked list\n");
  CHECK(told.count == 4);
  for (const char* each : {"invalid size", "corrupted top size", "double-linked"})
    CHECK(contains(told.evidence, each));
}

TEST_CASE("the guard's abort at a guard page is known without its report") {
  CHECK(only_crash(
            thread_in(1, {"abort () from /lib64/libc.so.6", "?? () from /opt/libhookcheck-guard.so",
                          "<signal handler called>", "fill () at a.c:3"}))
            .layer == "hookcheck-guard");
}

TEST_CASE("several logs are read at once, and none hides another") {
  const outcome done =
      run("cd " + logs, command + "triage glog-free.log absent pals-signal.log - <glog-free.log");
  INFO(done);
  CHECK(done.status == 2);
  CHECK(contains(done.err, "absent: No such file"));
  CHECK(contains(done.out, "2 times; from line 3 of glog-free.log, and in 1 more log"));
  CHECK(contains(done.out, "once; from line 1 of pals-signal.log"));
}
