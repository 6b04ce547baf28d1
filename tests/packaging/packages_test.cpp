// What a site installs: by the manual's lines, as packages, and on systems unlike this one.
#include "../consumers/consumers.hpp"
#include "../manual/page.hpp"

using namespace support;
using namespace consumers;

namespace {

const std::string in_source_copy = "export HOME=$PWD; git -C " + source_root +
                                   " ls-files -z --cached --others --exclude-standard | "
                                   "tar -C " +
                                   source_root + " --null -T - -c | tar -x\n";

/// The README's lines that build and install it.
std::string readme_lines() { return manual::steps_of("README.md")[0].typed; }

/// They use each of the command's files.
const std::string main_jobs = "cp -r $manual/examples/. .\n" + std::string{R"(
    hookcheck | grep 'malloc is glibc'
    gcc -g -shared -fPIC smooth.c -o libsmooth.so
    gcc -g -xc - -xnone ./libsmooth.so -o overrun <<<'
      void *malloc(unsigned long), smooth(double*, int);
      int main() { smooth(malloc(80000), 15000); }'
    hookcheck run --guard --crash -- ./overrun 2>log || true
    grep 'written: .*smooth.c:3' log
    hookcheck triage log | grep heap-corruption
    hookcheck run --usage -- ls 2>&1 | grep 'note.usage'
    hookcheck explain split-heap | grep allocator
    UCX_TLS=self,sm mpiexec.mpich -launcher fork -hosts 127.0.0.1 -iface lo -n 2 hookcheck mpi >log
    grep 'real messages arrive' log
)"};

}  // namespace

TEST_CASE("the manual's lines install it and make packages, and the .deb serves on Debian 13") {
  const scratch folder;
  const std::vector<manual::step> steps = manual::steps_of("docs/install.md");
  manual::expect_as_shown(steps,
                          run("cd " + folder.path + "\n" + in_source_copy + reuse_objects +
                                  ". /usr/share/modules/init/bash\n" + manual::script_of(steps),
                              "true"));

  const std::string files = "| grep -v '/$' | sed 's,.* \\./,/,; s, ->.*,,' | sort";
  expect_success("cd " + folder.path + "\ndpkg-deb --contents *.deb | sed 's, -> .*,,' " + files +
                 " >in_deb\n"
                 "rpm -qplv *.rpm | grep -v ^d | sed 's, -> .*,,; s,.* /,/,' | sort >in_rpm; diff "
                 "in_deb in_rpm\n"
                 "grep -x /usr/share/man/man1/hookcheck.1 in_deb\n"
                 "test -z \"$(rpm -qp --requires *.rpm | grep -v "
                 "'^rpmlib\\|^rtld\\|^binutils\\|^l[id].*64bit\\|^/usr/bin/pkg-config')\"");

  const outcome done = run(
      "",
      source_root + "/tests/site/enter " + conda + "/site " + folder.path + " -- bash -ec " +
          shell_quote(
              "for name in usr etc var; do mkdir /tmp/$name{,.work}\n"
              "  mount -t overlay -o lowerdir=/$name,upperdir=/tmp/$name,workdir=/tmp/$name.work "
              "overlay /$name\n"
              "done\n"
              "apt-get install -qq --yes " +
              folder.path +
              "/hookcheck_*.deb\n"
              "manual=/usr/share/doc/hookcheck\n" +
              main_jobs +
              "gcc self_check.c -lhookcheck -o in_c; ./in_c\n"
              "g++ -DHOOKCHECK_COMPILED self_check.cpp -lhookcheck-compiled -o in_cxx; ./in_cxx\n"
              "apt-get remove -qq --yes hookcheck; test ! -e /usr/lib/hookcheck"));
  INFO(done);
  CHECK(done.status == 0);
}

TEST_CASE("the README's lines work where there is no static C++ runtime") {
  const std::string lacking = R"sh(
      printf '#!/bin/bash\n[[ ! " $* " =~ -static(-libstdc| ) ]] && exec %s "$@"\n' $CXX >lacking
      chmod +x lacking; export CXX=$PWD/lacking
      )sh";
  expect_success(in_source_copy + reuse_objects + lacking + readme_lines() + R"sh(
      ldd .local/lib/hookcheck/hookcheck-main | grep libstdc++
      test -z "$(ldd .local/lib/hookcheck/libhookcheck-*.so | grep libstdc++)"
      manual=.local/share/doc/hookcheck
      )sh" + main_jobs);
}

TEST_CASE("the README's lines work with libc++") {
  const outcome done =
      run("set -eo pipefail\n" + in_source_copy +
              "export CXX=clang++ CXXFLAGS=-stdlib=libc++ CMAKE_BUILD_TYPE=None\n" +
              readme_lines() + "manual=.local/share/doc/hookcheck\n" + main_jobs + R"(
      flags=$(PKG_CONFIG_PATH=.local/lib/pkgconfig pkg-config --cflags --libs hookcheck-compiled)
      clang++ -std=c++17 -stdlib=libc++ self_check.cpp $flags; ./a.out --hookcheck
      g++ -std=c++17 self_check.cpp $flags 2>&1 | grep compiled_with_libstdcxx || test ${PIPESTATUS[1]} = 0)",
          "true", "", std::chrono::seconds{580});
  INFO(done);
  CHECK(done.status == 0);
}

TEST_CASE("CMake names the package without which the command is left out") {
  const std::string configure = "cmake -B b -DBUILD_TESTING=OFF -S " + source_root;
  const outcome done = run("", configure + " -DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON");
  CHECK(done.status == 0);
  CHECK(contains(done.err, "libcli11-dev"));
  CHECK(!contains(done.err, "nlohmann"));
  CHECK(run("", configure).err.empty());
}

TEST_CASE("the module file serves an installation that has been moved") {
  const std::string found = expect_success(install + R"(
      set +e; . /usr/share/modules/init/bash; module use moved/share/modulefiles; module load hookcheck; set -e
      hookcheck --version; man -w hookcheck; pkg-config --modversion hookcheck hookcheck-compiled
      gcc )" + examples + "/self_check.c -lhookcheck; ./a.out");
  CHECK(contains(found, "/moved/share/man/man1/hookcheck.1"));
}

TEST_CASE("the man page and the completion have every option of each subcommand") {
  const std::string name = GENERATE("inspect", "run", "mpi", "show", "triage", "explain");
  expect_success(install + "name=" + name + R"sh(
      . moved/share/bash-completion/completions/hookcheck
      offers() { COMP_LINE="hookcheck $1" COMP_POINT=$((10 + ${#1})) _hookcheck; printf '%s\n' "${COMPREPLY[@]}"; }
      listed() { grep -oe '--[a-z][a-z-]*' | sort -u; }
      moved/bin/hookcheck $name --help | grep -oE '^  (-h, ?)? *--[a-z-]+' | listed >options
      grep -x -e --format options
      diff options <(offers "$name -" | listed)
      MANWIDTH=200 man --warnings -l moved/share/man/man1/hookcheck.1 2>warnings >page; test ! -s warnings
      diff options <(sed -n "/^   hookcheck $name /,/^   hookcheck\|^[A-Z]/p" page | grep -oe '^       --[a-z-]*' | listed)
      test "$(offers ${name:0:3})" = $name
      test "$(offers 'run --guard=t')" = thorough
      test "$(offers 'explain split')" = split-heap
      offers 'run --crash -- gfortra' | grep -x gfortran
      test -z "$(offers 'run -- ./app --g')")sh");
}

TEST_CASE("the archive has no path of the machine that built it") {
  expect_success("tar xf " + build_root +
                 "/hookcheck-*.tar.gz; test -f hookcheck-*/share/man/man1/hookcheck.1\n"
                 "test -z \"$(grep -rlF -e " +
                 source_root + "/ -e " + build_root + " -e " + conda + " . | tee /dev/stderr)\"");
}
