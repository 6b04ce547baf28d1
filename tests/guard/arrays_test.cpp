// Arrays between their zones, and what happens where they cannot have any.
#include "second_run.hpp"

using namespace guard_tests;

namespace {

const std::string program = folder + "array_program ";
const std::string arrays = guarded + program;
const std::string counting = with_command + "export HOOKCHECK=report\n";

void expect_stopped(const std::string& kind, const std::string& setup, const std::string& command) {
  const outcome done = expect_violation(kind, with_command + setup, command);
  INFO(done);
  CHECK(contains(line_after(done.err, "written:") + "\n",
                 marked_line("array_program.cpp", "written")));
}

}  // namespace

TEST_CASE("a row or a plane too far stops at its line in the first run") {
  const auto [shape, line] =
      GENERATE(table<std::string, std::string>({{"100 1", "row"}, {"300 4", "plane"}}));
  const std::string stencil = folder + "stencil " + shape;
  CHECK(std::stoi(expect_clean(with_command, guarded + stencil + " 0").out) == 0);
  const outcome done = expect_violation("overflow", with_command, guarded + stencil + " 1");
  INFO(done);
  CHECK(contains(line_after(done.err, "written:") + "\n", marked_line("stencil.f90", line)));
  CHECK(contains(row_of(done, "allocated"), marked_line("stencil.f90", "allocated")));
}

TEST_CASE("a row too far in a small field names that field, and the second run the line") {
  const std::string stencil = guarded + folder + "stencil " + GENERATE("8", "30", "80") + " 1 1";
  const outcome first = expect_violation("overflow", with_command, stencil);
  INFO(first);
  CHECK(contains(row_of(first, "allocated"), marked_line("stencil.f90", "allocated")));
  CHECK(contains(line_after(second_run(with_command, stencil).err, "written:") + "\n",
                 marked_line("stencil.f90", "row")));
}

TEST_CASE("a write up to an array's length before or behind it is stopped, and a read is not") {
  for (const long size : {65536L, 1000001L, 300000000L}) {
    for (const long offset : {-size, -5000L, size + 32, 2 * size}) {
      const std::string place = std::to_string(size) + " " + std::to_string(offset);
      const std::string kind = offset < 0 ? "underflow" : "overflow";
      expect_stopped(kind, "", arrays + "write " + place);
      expect_clean(with_command, arrays + "read " + place);
      expect_violation(kind, with_command + thorough, arrays + "read " + place);
    }
  }
}

TEST_CASE("an array that has grown and shrunk has both zones") {
  const std::string grow = arrays + "grow " + GENERATE("5000 ", "1000000 ", "20000000 ");
  expect_clean(with_command, grow + "1");
  expect_stopped("overflow", "", grow + "3");
  expect_stopped("underflow", "", grow + "-1");
  expect_stopped("overflow", "", arrays + "grow-in-place");
}

TEST_CASE("a long overrun is named before the allocator meets it, with no crash handler") {
  const std::string scenario = GENERATE("fill 640 24", "fill 65536 65536", "leave-slab");
  const outcome done = expect_violation("overflow", with_command, arrays + scenario);
  INFO(done);
  CHECK(contains(row_of(done, "allocated"), marked_line("array_program.cpp", "allocated")));
  CHECK(contains(done.err, "]: at least ") == (scenario != "fill 640 24"));
}

TEST_CASE("a negative zero is a double") {
  CHECK(line_after(
            expect_violation("overflow", with_command, arrays + "fill-negative-zero 512 1").err,
            "damage:") == "offset 4096, the double -0: element 512 of 512, counting from 0");
}

TEST_CASE("a system call that overruns an array is reported") {
  const std::string call = arrays + "read-into " + GENERATE("65536 ", "100008 ", "1048560 ");
  expect_clean(with_command, call + "0");
  expect_violation("overflow", with_command, call + GENERATE("1", "50000"));
}

TEST_CASE("a handler that is set later gets its own faults, and not those in a zone") {
  const std::string scenario = arrays + "own-handler " + GENERATE("signal ", "action ");
  expect_clean(with_command, scenario + "0");
  expect_stopped("overflow", "", scenario + "1500000");
}

TEST_CASE("a thread that blocks all signals seems to, and its overrun is still reported") {
  expect_clean(with_command, arrays + "blocked 0");
  expect_stopped("overflow", "", arrays + "blocked 1500000");
  expect_clean(with_command, arrays + "masked-handler 0");
  expect_stopped("overflow", "", arrays + "masked-handler 1500000");
}

TEST_CASE("an array has huge pages if its allocator would give them") {
  const std::string setup =
      GENERATE(std::string{}, std::string{"export GLIBC_TUNABLES=glibc.malloc.hugetlb=1\n"},
               "export MALLOC_CONF=thp:always\n" + support::preload({support::jemalloc}) + "\n");
  CHECK(expect_clean(with_command + setup, arrays + "placement").out ==
        expect_clean(setup, program + "placement").out);
  expect_stopped("overflow", setup, arrays + "write 16000000 20000000");
}

TEST_CASE("an array that cannot have zones has canaries, and the full report counts it") {
  const auto [setup, scenario, reason] = GENERATE(table<std::string, std::string, std::string>(
      {{"ulimit -v 400000\n", "many 2000 ", "(ulimit -v)"},
       {"export MALLOC_MMAP_MAX_=0\n", "many 10 ", "to keep the placement"},
       {"",
        "many " +
            std::to_string(std::stol(support::read_file("/proc/sys/vm/max_map_count")) / 4 + 100) +
            " ",
        "(vm.max_map_count)"}}));
  const outcome done = run(counting + setup, arrays + scenario + "0");
  INFO(done);
  CHECK(done.status == 0);
  CHECK(contains(line_after(done.err, "had canaries in place of full zones"), reason));
  expect_violation("overflow", with_command + setup, arrays + scenario + "70000");
}

TEST_CASE("a place that churns loses its front zones, and no other place does") {
  const outcome done = run(counting, arrays + "churn 0");
  INFO(done);
  CHECK((done.status == 0 && contains(done.err, "came and went too fast")));
  expect_stopped("underflow", "", arrays + "churn -5000");
  CHECK(!contains(run(counting, arrays + "many 100 0").err, "in place of"));
}

TEST_CASE("a program that has told glibc never to unmap has no array unmapped") {
  expect_clean("", program + "never-unmap");
  expect_clean(with_command, arrays + "never-unmap");
}

TEST_CASE("a program that counts on glibc to give pages up runs as it does alone") {
  const std::string scenario = GENERATE("advise-and-free 0", "advise-and-free 1", "shrink-slowly",
                                        "idle-threads", "after-many-mappings 1500 0");
  expect_clean("", program + scenario);
  expect_clean(with_command, arrays + scenario);
}

TEST_CASE("an array that starts a page keeps its zones however often it is made") {
  expect_stopped("overflow", "", arrays + "aligned-again " + GENERATE("4096", "2097152"));
}
