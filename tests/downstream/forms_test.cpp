// The two forms of the library, as a compiler and a linker meet them.
#include <support/expect.hpp>

#include "forms.hpp"

using namespace downstream;

namespace {

const std::string compile = " -std=c++17 -I" + support::source_root + "/include ";

}  // namespace

TEST_CASE("all public headers are clean under strict flags, with a plain include path") {
  const std::string compiler = GENERATE(
      "g++ -Wmissing-declarations -Wredundant-decls -Wzero-as-null-pointer-constant -Wlogical-op "
      "-Wduplicated-cond -Wcast-align -Wextra-semi -Wsuggest-override -Wctor-dtor-privacy",
      "clang++ -Wmissing-prototypes -Wmissing-variable-declarations -Wextra-semi -Wcomma "
      "-Wshorten-64-to-32 -Wimplicit-fallthrough -Wsuggest-override -Wdeprecated");
  const std::string form = GENERATE("", "-DHOOKCHECK_COMPILED", "-DHOOKCHECK_NO_GUARD");
  expect_clean("",
               compiler + compile + form +
                   " -Werror -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion "
                   "-Wold-style-cast -Wcast-qual -Wundef -Wformat=2 -Wnon-virtual-dtor "
                   "-Woverloaded-virtual -Wdouble-promotion -Wvla -fsyntax-only -xc++ /dev/null "
                   "--include=hookcheck/{hookcheck,repair,crash,annotate,guard,guard_malloc}.hpp");
}

TEST_CASE("the compiled form includes none of the code") {
  const std::string headers =
      run("", "g++ -M -DHOOKCHECK_COMPILED" + compile +
                  "-xc++ /dev/null --include=hookcheck/{repair,crash,annotate,guard_malloc}.hpp")
          .out;
  CHECK(contains(headers, "interface.hpp"));
  CHECK(!contains(headers, "arena.hpp"));
}

TEST_CASE("the compiled library takes over malloc only where guard_malloc.hpp is included") {
  const auto defines_malloc = [](const std::string& program) {
    return contains(run("", "nm --defined-only " + built + program).out, " T malloc\n");
  };
  CHECK(defines_malloc("pool_user_compiled"));
  CHECK(!defines_malloc("pool_messages"));
}

TEST_CASE("the compiled form checks a whole job") {
  const std::string job = built + "compiled_job_check --hookcheck";
  const std::string launcher = "mpiexec.mpich -n 2";
  const outcome done = run("export UCX_TLS=self,sm", job, launcher);
  INFO(done);
  CHECK(done.status == 0);
  CHECK(contains(done.err, "real messages arrive"));
  CHECK(run("export UCX_TLS=self,sm\n" + support::preload({support::mimalloc}), job + "=strict",
            launcher)
            .status == 1);
}
