// Debian's programs under `hookcheck run`. The oracle is the same run without it.
#include <algorithm>
#include <regex>
#include <sstream>
#include <support/expect.hpp>

using namespace support;

namespace {

const std::string folder = source_root + "/tests/programs/";

struct program {
  std::string name, libraries, piece_of_output, line;
};

/// An allocator or a tracer.
struct library {
  std::string name, variables, starter, deserved_alarm;
};

words split(const std::string& text, char separator) {
  words parts;
  std::istringstream stream{text};
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

template <class Row>
std::vector<Row> read_table(const std::string& file) {
  std::vector<Row> rows;
  for (const std::string& line : split(read_file(folder + file), '\n')) {
    if (line.empty() || line[0] == '#') continue;
    words cells = split(line, '\t');
    if (cells.size() != 4) throw std::runtime_error("not four columns: " + line);
    std::replace(cells.begin(), cells.end(), std::string{"-"}, std::string{});
    rows.push_back({cells[0], cells[1], cells[2], cells[3]});
  }
  if (rows.empty()) throw std::runtime_error("no rows in " + file);
  return rows;
}

template <class Row>
Row row_named(const std::string& name, const std::string& file) {
  for (const Row& row : read_table<Row>(file)) {
    if (row.name == name) return row;
  }
  throw std::runtime_error(name + " is not in " + file);
}

/// `checker` is a command line of hookcheck, or nothing.
outcome run_line(const std::string& line, const library& under, const std::string& checker) {
  const std::string setup =
      "export PATH=/usr/bin:/bin UCX_TLS=self,sm UCX_NET_DEVICES=lo FI_PROVIDER=shm "
      "OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1 MPIRUN=" +
      shell_quote(open_mpirun) +
      " RUN=" + shell_quote("env " + under.variables + " " + checker + " " + under.starter) +
      "\nmkdir work && cd work && cp " + shell_quote(folder + "inputs") + "/* .";
  outcome done =
      run(setup, "bash -o pipefail -c " + shell_quote(line), "", std::chrono::seconds{90});
  static const std::regex scratch_folder{"hookcheck-[[:alnum:]]{6}/work"};
  done.out = std::regex_replace(done.out, scratch_folder, "work");
  return done;
}

/// Each message from hookcheck, with its indented lines, or from the loader about a preload. The
/// count that follows findings is left out.
words messages(const outcome& done) {
  static const std::regex count{"^hookcheck: [0-9]+ errors?, "};
  words found;
  bool open = false;
  for (const std::string& line : split(done.err, '\n')) {
    if (contains(line, "hookcheck: ") || contains(line, "cannot be preloaded")) {
      open = !std::regex_search(line, count);
      if (open) found.push_back(line);
    } else {
      open = open && line.rfind("  ", 0) == 0;
      if (open) found.back() += "\n" + line;
    }
  }
  return found;
}

bool is_deserved(const std::string& message, const library& under) {
  const words signs = split(under.deserved_alarm, ' ');
  return !signs.empty() && std::all_of(signs.begin(), signs.end(), [&](const std::string& sign) {
    return contains(message, sign);
  });
}

/// What a user would hold against hookcheck.
words complaints(const outcome& alone, const outcome& checked, const library& under) {
  words all;
  if (checked.status != alone.status) all.emplace_back("the status changed");
  if (checked.out != alone.out) all.emplace_back("the output changed");
  for (const std::string& message : messages(checked)) {
    if (!is_deserved(message, under)) all.push_back(message);
  }
  return all;
}

void expect_no_change(const program& job, const library& under) {
  const outcome alone = run_line(job.line, under, "");
  INFO("alone: " << alone);
  REQUIRE(alone.status == 0);
  REQUIRE(contains(alone.out, job.piece_of_output));
  REQUIRE(messages(alone) == words{});
  for (const char* mode : {"run --", "run --guard --", "run --crash --"}) {
    const outcome checked = run_line(job.line, under, command + mode);
    INFO("checked: " << checked);
    CAPTURE(job.name, under.name, mode);
    CHECK(complaints(alone, checked, under) == words{});
  }
}

void test_named_program() {
  const auto job =
      row_named<program>(Catch::getResultCapture().getCurrentTestName(), "programs.tsv");
  REQUIRE(contains(job.line, "$RUN "));
  SECTION("bare") { expect_no_change(job, {}); }
  for (const std::string& name : split(job.libraries, ' ')) {
    SECTION(name) { expect_no_change(job, row_named<library>(name, "libraries.tsv")); }
  }
}

// A test for each line, so that ctest names them and runs them side by side.
[[maybe_unused]] const bool registered = [] {
  for (const program& job : read_table<program>("programs.tsv")) {
    const Catch::AutoReg test{Catch::makeTestInvoker(test_named_program),
                              CATCH_INTERNAL_LINEINFO,
                              "",
                              {job.name, "[all]"}};
  }
  return true;
}();

}  // namespace

TEST_CASE("a program with a real overflow is told from its run alone", "[all]") {
  const std::string line =
      "$RUN python3 -c 'from ctypes import *; c = CDLL(None); c.malloc.restype = c_void_p; "
      "block = c_void_p(c.malloc(20)); memset(block, 1, 21); c.free(block); print(1)'";
  const outcome alone = run_line(line, {}, "");
  REQUIRE(alone.status == 0);
  const words all = complaints(alone, run_line(line, {}, command + "run --guard --"), {});
  CHECK(contains(all, "the status changed"));
  CHECK(contains(all, "the output changed"));
  CHECK(contains(all, "hookcheck: "));
}

TEST_CASE("a library is excused only an alarm that is raised, and whose harm shows", "[all]") {
  const std::string line = "gcc exacting.c && $RUN ./a.out";
  REQUIRE(run_line(line, {}, "").status == 0);
  for (const library& under : read_table<library>("libraries.tsv")) {
    if (under.deserved_alarm.empty()) continue;
    CAPTURE(under.name);
    CHECK(is_harm(run_line(line, under, "").status));
    const words raised = messages(run_line(line, under, command + "run --"));
    CAPTURE(raised);
    CHECK(std::any_of(raised.begin(), raised.end(),
                      [&](const std::string& message) { return is_deserved(message, under); }));
  }
}
