// Each way to build against hookcheck, from outside the checkout.
#include "consumers.hpp"
#include "../mpi/stacks.hpp"

using namespace support;
using namespace consumers;

namespace {

const std::string by_cmake = " -S app/cmake -B made -G Ninja; cmake --build made";

/// The working tree as a repository of its own.
const std::string publish =
    "mkdir origin; cp -r " + source_root +
    "/{CMakeLists.txt,VERSION,meson*,bindings,compiled,cmake,include} origin\n"
    "git -C origin init -qb main; git -C origin add .; git -C origin -c "
    "user.name=t -c user.email=t@example.org commit -qm t\n";

}  // namespace

TEST_CASE("the installed tree can be moved, and serves find_package") {
  expect_consumers(install + "cmake -DCMAKE_PREFIX_PATH=$PWD/moved" + by_cmake +
                   "; moved/bin/hookcheck run --guard -- made/in_c");
}

TEST_CASE("the installed tree serves pkg-config") {
  expect_consumers(install +
                   "export PKG_CONFIG_PATH=$PWD/moved/share/pkgconfig:$PWD/moved/lib/pkgconfig "
                   "LD_LIBRARY_PATH=$PWD/moved/lib\n" +
                   by_meson);
}

TEST_CASE("CMake takes it as a subdirectory") {
  expect_consumers("cmake -DHOOKCHECK_SOURCE=" + source_root + by_cmake);
}
TEST_CASE("CMake fetches it from a git URL", "[all]") {
  expect_consumers(publish + "cmake -DHOOKCHECK_URL=file://$PWD/origin" + by_cmake);
}

TEST_CASE("Meson takes it as a wrap", "[all]") {
  expect_consumers(publish +
                   "mkdir app/meson/subprojects; printf '%s\\n' [wrap-git] \"url = "
                   "file://$PWD/origin\" 'revision = main' "
                   "[provide] 'dependency_names = hookcheck, hookcheck-compiled, hookcheck-c' "
                   ">app/meson/subprojects/hookcheck.wrap\n" +
                   by_meson);
}

TEST_CASE("the headers configure and install without the command's libraries") {
  expect_consumers(
      "cmake -S " + source_root +
          " -B b -DBUILD_TESTING=OFF -DHOOKCHECK_C=OFF -DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON\n"
          "test ! -e b/examples; cmake --install b --prefix p; mkdir made\n"
          "for each in consumer second_file; do $CXX -std=c++17 -Ip/include -c app/$each.cpp -o "
          "$each.o; done\n"
          "g++ consumer.o second_file.o -o made/consumer",
      {"consumer"});
}

TEST_CASE("each compiler needs only the include path", "[all]") {
  const std::string compiler = GENERATE(
      std::string{
          "g++ -O2 -flto -D_FORTIFY_SOURCE=2 -fno-exceptions -fno-rtti -Wall -Wextra -Werror"},
      "clang++ -Wall -Wextra -Werror",
      conda +
          "/gcc-7/bin/x86_64-conda*-linux-gnu-g++ -O2 -static-libstdc++ -Wall -Wextra -Werror "
          "-pthread -Wl,--no-as-needed -ldl",
      "env PATH=" + conda + "/nvcc/bin:$PATH nvcc -ccbin /usr/bin/g++ -x cu -Werror all-warnings");
  expect_consumers("mkdir made; " + compiler + " -std=c++17 -DHOOKCHECK_WITH_CRASH -I" +
                       source_root +
                       "/include app/consumer.cpp app/second_file.cpp -o made/consumer",
                   {"consumer"});
}

TEST_CASE("the C library exports its own names only, and needs no C++ runtime") {
  const std::string library = build_root + "/lib/libhookcheck.so";
  CHECK(run("nm -D --defined-only " + library + " >names; grep -c hookcheck_self_check names",
            "grep -v ' hookcheck_' names")
            .out == "1\n");
  CHECK_FALSE(contains(run("", "ldd " + library).out, "libstdc++"));
}

TEST_CASE("C89 and Fortran check a whole job") {
  const std::string library = GENERATE("openmpi", "mpich");
  const std::string compile =
      GENERATE_COPY("mpicc." + library + " -std=gnu89 -Wall -Werror -I" + source_root +
                        "/include " + examples + "/mpi_self_check.c",
                    "mpif90." + library + " " + source_root + "/bindings/hookcheck{,_mpi}.f90 " +
                        examples + "/mpi_self_check.f90");
  const scratch folder;
  const outcome built = run("", compile + " -L" + build_root + "/lib -lhookcheck -Wl,-rpath," +
                                    build_root + "/lib -o " + folder.path + "/job");
  INFO(built);
  REQUIRE(built.status == 0);
  const stack mpi = library == "mpich" ? mpich("3") : debian_open_mpi("", "3");
  const outcome done =
      run(mpi.setup + "[ ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} = 1 ] && " + preload({mimalloc}),
          folder.path + "/job --hookcheck=strict", mpi.launcher);
  INFO(done);
  CHECK(done.status == 1);
  CHECK(contains(done.err, "ranks 0, 2 on "));
  CHECK(contains(done.err, "where: rank 1 on "));
  const outcome proved = run(mpi.setup, folder.path + "/job --hookcheck", mpi.launcher);
  CHECK(proved.status == 0);
  CHECK(contains(proved.err, "real messages arrive right after free, heap trimming"));
}

TEST_CASE("a plugin that has inspected can be unloaded, unless it has subscribed to OPAL") {
  const std::string build = "g++ -shared $(grep /second_file.cpp.o$ " + compiled_objects +
                            ") -o libinspector.so\n"
                            "export LD_DEBUG=files OMPI_MCA_btl=self OMPI_MCA_pml=^cm";
  const std::string steps = "open=./libinspector.so plugin_inspects close unmap ";
  const std::string unloaded = "libinspector.so [0];  destroying link map";
  CHECK(contains(run(build, subject() + steps).err, unloaded));
  const outcome done = run(build, subject("openmpi") + "mpi_init " + steps + "check mpi_finalize",
                           open_mpirun + " -n 1");
  CHECK(done.status == 0);
  CHECK_FALSE(contains(done.err, unloaded));
  CHECK(done.only_report().state("opal-patcher") == "live");
}

TEST_CASE("a violation through the C library names the C caller") {
  const outcome done = run("sed 's/field.99./field[100]/' " + examples +
                               "/self_check.c | gcc -xc - -I" + source_root + "/include -L" +
                               build_root + "/lib -lhookcheck -Wl,-rpath," + build_root + "/lib",
                           "./a.out");
  CHECK(contains(done.err, "error[overflow]"));
  CHECK(contains(done.err, "a.out+0x"));
  CHECK_FALSE(contains(done.err, "libhookcheck"));
}

TEST_CASE("a C program reads the risk of a finding, and which of its cures are commands") {
  const support::scratch place;
  const std::string source = R"(
    #include <hookcheck/hookcheck.h>
    #include <stdio.h>
    int main(void) {
      struct hookcheck_report* report = hookcheck_inspect(NULL);
      size_t line;
      printf("risk: %s\n", hookcheck_finding_risk(report, 0));
      for (line = 0; hookcheck_finding_cure_price(report, 0, line) != NULL; ++line)
        printf("%d %s\n", hookcheck_finding_cure_is_command(report, 0, line),
               hookcheck_finding_cure(report, 0, line));
      return 0;
    })";
  const support::outcome done =
      support::run("cd " + place.path + "; library=$(find " + build_root +
                       " -name libhookcheck.so -print -quit)\n" + "gcc -xc - -xnone -I" +
                       source_root + "/include $library -Wl,-rpath,${library%/*} <<<" +
                       support::shell_quote(source) + "\n" + support::preload({support::mimalloc}),
                   "./a.out");
  INFO(done);
  CHECK(done.status == 0);
  CHECK_FALSE(support::contains(done.out, "risk: \n"));
  CHECK(support::contains(done.out, "\n1 unset LD_PRELOAD"));
  CHECK(support::contains(done.out, "\n0 upgrade mimalloc"));
}
