// Two copies of one runtime.
#include "../mpi/stacks.hpp"
#include "workshop.hpp"

using namespace support;

namespace {

const std::string openmp = "-fopenmp $IN/openmp.c ";
const std::string named = "[duplicate-runtime]: two copies of ";

}  // namespace

TEST_CASE("a library that asks libgomp within a region of libomp gets a wrong sum") {
  const workshop built{"gcc $SHARED -DSHARE " + openmp + "-o libshare.so\n" +
                       "clang -DREGION=main " + openmp + "-o app $HERE -lshare -l:libgomp.so.1\n" +
                       "gcc -DREGION=main " + openmp + "-o one_compiler $HERE -lshare"};
  const std::string setup = built.enter + GENERATE("", "export LD_BIND_NOW=1");
  expect_harm(setup, "./app");
  const outcome told = expect_told(named + "OpenMP", setup, checked + "./app");
  CHECK(contains(unwrapped(told.err), "libshare.so calls omp_get_"));
  expect_printed_cures_to_work(told, 1, setup, checked + "./app");
  expect_quiet_end(setup, checked + "./one_compiler");
}

TEST_CASE("a bundled libgomp is an alarm only if a region of the other copy leads to it") {
  const workshop built{
      "gcc $SHARED -DSHARE " + openmp + "-o libshare.so\n" + "gcc $SHARED -DREGION=work " + openmp +
      "-o caller.so $HERE -lshare\n" + "gcc $SHARED -DREGION=work -DSHARE " + openmp +
      "-o whole.so\n" +
      "cp whole.so wheel.so; cp libshare.so bystander.so\n"
      "for each in libshare wheel bystander; do $IN/bundle $each.so libgomp.so.1; done"};
  const std::string split = "./host ./whole.so ./wheel.so ./caller.so 'work()'";
  // The caller's own scope has both copies, and the system's comes first there.
  const std::string apart = "./host ./libshare.so ./caller.so 'work()'";
  expect_quiet_end(built.enter, checked + split);
  expect_harm(built.enter, apart);
  const outcome told = expect_told(named + "OpenMP", built.enter, checked + apart);
  expect_printed_cures_to_work(told, 1, built.enter, checked + apart);
  expect_quiet_end(built.enter,
                   checked + "./host ./whole.so 'work()' ./wheel.so 'work()' ./bystander.so");

  const std::string both = "open=./whole.so open=./wheel.so ";
  CHECK(
      expect_silence(built.enter, subject() + both + "check").find("duplicate-runtime").severity ==
      "note");
  expect_to_lead_with("duplicate-runtime",
                      run(built.enter, with_crash + subject() + both + "fault_in_runtime"));
  CHECK(contains(last_words(run(built.enter, with_crash + subject() + both +
                                                 "open=" + fixture("bugs") + " write_to_null")),
                 "cause:   program-fault"));
}

TEST_CASE("a second libstdc++ loses what is written to a stream, unless only one has streams") {
  const workshop built{
      "g++ -c -fPIC $IN/streams.cpp; g++ -shared streams.o -o first.so\n"
      "g++ -shared streams.o -static-libstdc++ -o linked_in.so\n"
      "g++ -shared streams.o -static-libstdc++ -Wl,--exclude-libs,ALL -o hidden.so\n"
      "g++ $SHARED -DONLY_STRINGS $IN/streams.cpp -o strings.so\n"
      "cp first.so rebuilt.so; cp first.so wheel.so\n"
      "for each in wheel strings; do $IN/bundle $each.so libstdc++.so.6; done"};
  const auto with = [](const std::string& second) {
    return "./host ./first.so 'work()' ./" + second + ".so 'work()'";
  };
  for (const char* second : {"wheel", "linked_in"}) {
    expect_harm(built.enter, with(second));
    const outcome told = expect_told(named + "libstdc++", built.enter, checked + with(second));
    expect_printed_cures_to_work(told, 1, built.enter, checked + with(second));
  }
  expect_to_lead_with(
      "duplicate-runtime",
      run(built.enter, with_crash + "./host ./first.so 'work()' ./wheel.so 'find_facet()'"));
  for (const char* second : {"rebuilt", "hidden", "strings"})
    expect_quiet_end(built.enter, checked + with(second));
}

TEST_CASE("a second UCX leaves the first deaf, which matters once something listens to that") {
  const workshop built{
      "gcc $SHARED $IN/ucm_user.c -o system.so -Wl,--no-as-needed -lucm -lucs\n"
      "cp system.so rebuilt.so; cp system.so wheel.so; $IN/bundle wheel.so libucm.so.0 "
      "libucs.so.0"};
  const auto with = [](const std::string& second) {
    return "./host ./system.so 'subscribe()' ./" + second + ".so 'subscribe()' '1:hear_unmap()'";
  };
  expect_harm(built.enter, with("wheel"));
  const outcome told = expect_told("error" + named + "UCX", built.enter, checked + with("wheel"));
  CHECK(contains(told.err, "cure:  build wheel.so against"));
  expect_quiet_end(built.enter, checked + with("rebuilt"));
  expect_quiet_end(built.enter,
                   checked + "./host ./system.so ./wheel.so 'subscribe()' 'hear_unmap()'");
}

TEST_CASE("a library that calls a copy of MPI which nobody has started is named") {
  const auto [mpi, compiler, library] = GENERATE(table<stack, std::string, std::string>(
      {{debian_open_mpi("pml=ob1", "1"), "mpicc.openmpi", "libmpi.so.40"},
       {mpich("1"), "mpicc.mpich", "libmpich.so.12"}}));
  const workshop built{compiler + " $SHARED -DSTARTS $IN/mpi_part.c -o starter.so\n" + compiler +
                       " $SHARED $IN/mpi_part.c -o rebuilt.so\n"
                       "cp rebuilt.so wheel.so; $IN/bundle wheel.so " +
                       library};
  const std::string setup = mpi.setup + built.enter;
  // Open MPI puts itself into the global scope as it starts, so the library must come before that.
  const auto with = [](const std::string& second) {
    return "./host ./starter.so ./" + second + ".so '1:start()' 'ask()' '1:end()'";
  };
  CHECK(run(setup, with("wheel"), mpi.launcher).status != 0);
  const outcome told = expect_told("error[mixed-mpi]: two copies of MPI", setup,
                                   checked + with("wheel"), mpi.launcher);
  expect_printed_cures_to_work(told, 1, setup, checked + with("wheel"), mpi.launcher);
  expect_quiet_end(setup, checked + with("rebuilt"), mpi.launcher);
}

TEST_CASE("the stub MPI of a serial MUMPS is an alarm only in front of the program's MPI") {
  const stack mpi = debian_open_mpi("pml=ob1");
  const workshop built{
      "mpif90.openmpi -c $IN/count_ranks.f90; mpif90.openmpi count_ranks.o -o relinked\n"
      "mpif90.openmpi count_ranks.o -o app -Wl,--no-as-needed -ldmumps_seq\n"
      "mpicc.openmpi $SHARED -DSTARTS $IN/mpi_part.c -o starter.so"};
  const std::string setup = mpi.setup + built.enter;
  CHECK(run(setup, "./app", mpi.launcher).out == "ranks: 1\nranks: 1\n");
  const outcome told = expect_told("error[mixed-mpi]", setup, checked + "./app", mpi.launcher);
  CHECK(contains(unwrapped(told.err), "a stub of MPI"));
  CHECK(expect_quiet_end(setup, checked + "./relinked", mpi.launcher).out ==
        "ranks: 2\nranks: 2\n");
  expect_quiet_end(setup, checked + "./host libdmumps_seq.so ./starter.so 'start()' 'end()'",
                   mpi.launcher);
}

TEST_CASE("a Python session with NumPy, SciPy, scikit-learn and mpi4py is silent", "[all]") {
  const auto [python, mpi] = GENERATE(table<std::string, stack>(
      {{"/usr/bin/python3", debian_open_mpi("", "1")},
       {conda + "/python/bin/python3",
        {"", on_loopback(conda + "/python/bin/mpirun", true) + " -n 1", mca("btl=self,sm")}}}));
  const std::string runner =
      GENERATE(as<std::string>{}, checked, command + "run --guard --crash -- ");
  const outcome done =
      run(mpi.setup, runner + python + " " + source_root + "/tests/programs/inputs/session.py",
          mpi.launcher);
  INFO(done);
  CHECK(done.out == "sum 1\n");
  CHECK_FALSE(contains(done.err, "hookcheck"));
}
