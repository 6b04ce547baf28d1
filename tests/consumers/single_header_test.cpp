// hookcheck_single.hpp, as it is installed.
#include "consumers.hpp"

using namespace support;
using namespace consumers;

TEST_CASE("the single header has each line of the C++ headers once") {
  expect_success(
      install +
      "lines() { grep -hvE '^(#|//|$)' \"$@\" | sort; }\n"
      "lines moved/include/hookcheck_single.hpp >single\n"
      "only_preloaded='/(mpi_values|static_tls|lost_runpath).hpp'\n"
      "lines $(find moved/include/hookcheck -type f ! -name hookcheck.h ! -name '*.f90' |\n"
      "  grep -vE $only_preloaded) >apart\n"
      "diff apart single");
}

TEST_CASE("each macro selects from the single header just what the header of its name has") {
  const std::string flags = GENERATE(by_tier({""}, {"-DHOOKCHECK_NO_GUARD", "-fsanitize=address"}));
  // The files come in another order, so the tokens are compared as a bag.
  expect_success(install + "flags=\"" + flags +
                 " $(pkg-config --cflags mpich) -DMPICH_SKIP_MPICXX\"\n" + R"sh(
    tokens() {
      g++ -std=c++17 -E -w -D__FILE__= -D__LINE__= -Imoved/include $flags "$@" -xc++ /dev/null |
        awk '/^# [0-9]/ { ours = /moved.include/; next } ours' | grep -oE '\w+' | sort
    }
    for name in hookcheck mpi repair crash catch2 guard_new guard_malloc; do
      tokens -include hookcheck_single.hpp -DHOOKCHECK_WITH_${name^^} >single
      tokens --include=hookcheck/{hookcheck,annotate,guard,$name}.hpp >apart
      echo $name; diff apart single
    done)sh");
}

TEST_CASE("the single header stands alone", "[all]") {
  const std::string define =
      GENERATE("HOOKCHECK_WITH_GUARD_NEW", "HOOKCHECK_WITH_CRASH", "HOOKCHECK_NO_GUARD");
  expect_consumers(install +
                       "mkdir -p made one/hookcheck; cp moved/include/hookcheck_single.hpp "
                       "one/hookcheck/hookcheck.hpp\n"
                       "g++ -std=c++17 -Ione -c app/second_file.cpp -D" +
                       (define == "HOOKCHECK_NO_GUARD" ? define : "PLAIN") +
                       "\n"
                       "g++ -std=c++17 -Ione -D" +
                       define + " app/consumer.cpp second_file.o -o made/consumer",
                   {"consumer"});
}
