// Which library `hookcheck mpi` takes, and what examples/vet-modules says of it.
#include "../mpi/stacks.hpp"

using namespace support;

namespace {

const std::string prove = command + "mpi ";
const std::string debians_mpich = "$(mpicc.mpich -print-file-name=libmpich.so.12)";
const std::string like_srun = "export SLURM_PROCID=0\n";

/// Shell lines that put a copy of Debian's MPICH at `path`, so that it is another installation's.
std::string mpich_at(const std::string& path) {
  return "install -D " + debians_mpich + " " + path + "\n";
}

/// Shell lines that put a copy of Debian's Hydra into `prefix`.
std::string hydra_in(const std::string& prefix) {
  return "install -D -t " + prefix + "/bin /usr/bin/{mpiexec.hydra,hydra_pmi_proxy}\n" +
         "ln -s mpiexec.hydra " + prefix + "/bin/mpiexec\n";
}

const std::string own_launcher = "site/bin/mpiexec" + hydra_on_loopback + " -n 2 ";

void expect_library(const std::string& library, const std::string& setup, const std::string& job) {
  const outcome done = run(mca("") + setup, job);
  INFO(done);
  CHECK(done.status == 0);
  CHECK(contains(done.out.substr(0, done.out.find("hookcheck: malloc is")), library + ")"));
  CHECK(contains(done.out, "hookcheck: 0 errors"));
}

void expect_refusal(const words& causes, const std::string& setup, const std::string& job) {
  const outcome done = run(mca("") + setup, job);
  INFO(done);
  CHECK(done.status == 2);
  for (const std::string& cause : causes) CHECK(contains(done.err, cause));
  CHECK_FALSE(contains(done.out, "hookcheck"));
}

/// A stand-in for Cray's tree and for what its module sets, with Debian's MPICH as the library.
const std::string crays_module_stand_in =
    like_srun + mpich_at("pe/mpich/9.0/lib/libmpi_nvidia.so.12") +
    mpich_at("pe/lib64/libmpi_nvidia.so.12") + mpich_at("pe/lib64/libmpi_gnu.so.12") +
    "export LOADEDMODULES=cray-mpich/9.0 MPICH_DIR=$PWD/pe/mpich/9.0\n"
    "export CRAY_LD_LIBRARY_PATH=$PWD/pe/libsci:$MPICH_DIR/lib:$PWD/pe/lib64\n";

}  // namespace

TEST_CASE("a library with a name that nobody knows is found by what it defines") {
  const std::string site = hydra_in("site") + mpich_at("site/lib/libcarrier.so.7") + "cp " +
                           fixture("serial_mpi") + " site/lib/libmpiseq.so\n" +
                           "echo text >site/lib/libmpi.la; mkfifo site/lib/libmpi_pipe.so\n"
                           "head -c 3000 site/lib/libcarrier.so.7 >site/lib/libmpi_cut.so\n";
  const auto [setup, launcher] = GENERATE(
      table<std::string, std::string>({{"", own_launcher},
                                       {like_srun + "PATH=$PWD/site/bin:$PATH", ""},
                                       {like_srun + "export LD_LIBRARY_PATH=site/lib", ""}}));
  expect_library("/site/lib/libcarrier.so.7", site + setup, launcher + prove);
}

TEST_CASE("the system's library does not stand in for one that an installation lacks") {
  const std::string site =
      hydra_in("site") + "mkdir bin; ln -s /usr/bin/mpiexec.mpich bin/mpiexec\n";
  expect_refusal({"found no MPI library", "site/bin/hydra_pmi_proxy has none"}, site,
                 own_launcher + prove);
  expect_refusal({"found no MPI library", "site/bin/mpiexec has none"},
                 site + like_srun + "PATH=$PWD/site/bin:$PWD/bin:$PATH", prove);
}

TEST_CASE("a launcher that comes without a library starts the one that a module names") {
  expect_library("/module/libmpi.so.0",
                 hydra_in("site") + mpich_at("module/libmpi.so.0") +
                     "export LOADEDMODULES=hydra:mpi LD_LIBRARY_PATH=$PWD/module",
                 own_launcher + prove);
}

TEST_CASE("a module without a launcher is not proved with the library of another one") {
  const std::string module = mpich_at("module/lib/libmpi.so.0") + "export LOADEDMODULES=mpi\n";
  const std::string shown_by =
      GENERATE("export LD_LIBRARY_PATH=$PWD/module/lib", "export MPICH_DIR=$PWD/module",
               "install -D /bin/true module/bin/mpicc; PATH=$PWD/module/bin:$PATH");
  const std::string job = mpich().launcher + " " + prove;
  expect_refusal({"cannot tell which", "libmpich.so.12", "module/lib/libmpi.so.0"},
                 module + shown_by, job);
  expect_library("module/lib/libmpi.so.0", module + shown_by,
                 job + "--library=module/lib/libmpi.so.0");
}

TEST_CASE("a module's launcher keeps its library, whatever else the search path holds") {
  expect_library(
      "/site/lib/libmpi.so.0",
      hydra_in("site") + mpich_at("site/lib/libmpi.so.0") + mpich_at("tools/libmpi.so.12") +
          "export LOADEDMODULES=tools:mpi PATH=$PWD/site/bin:$PATH LD_LIBRARY_PATH=$PWD/tools",
      own_launcher + prove);
}

TEST_CASE("two libraries that nothing tells apart are both named") {
  const std::string two = like_srun + mpich_at("one/lib/libmpi_a.so.1");
  expect_refusal({"cannot tell which", "libmpi_a.so.1", "libmpi_b.so.1"},
                 two + mpich_at("one/lib/libmpi_b.so.1") + "export LD_LIBRARY_PATH=one/lib", prove);
  expect_refusal({"cannot tell which", "libmpi_a.so.1", "site/lib/libmpi.so.0"},
                 two + hydra_in("site") + mpich_at("site/lib/libmpi.so.0") +
                     "export LOADEDMODULES=a:b LD_LIBRARY_PATH=one/lib PATH=$PWD/site/bin:$PATH",
                 prove);
}

TEST_CASE("a launcher's library with an unknown interface is refused, and not replaced") {
  expect_refusal(
      {"cannot use", "site/lib/libvendor.so", "nor the standard ABI"},
      hydra_in("site") + "install -D " + fixture("unknown_mpi_stand_in") + " site/lib/libvendor.so",
      own_launcher + prove);
}

TEST_CASE("on a stand-in for Cray's modules it is the module's library, and not the default one") {
  const std::string change = GENERATE("", "unset MPICH_DIR", "unset CRAY_LD_LIBRARY_PATH",
                                      "export LD_LIBRARY_PATH=$PWD/pe/lib64");
  expect_library("/pe/mpich/9.0/lib/libmpi_nvidia.so.12", crays_module_stand_in + change, prove);
}

TEST_CASE(
    "on a stand-in for Cray's modules the library for GPU buffers is loaded when it is needed") {
  const bool is_needed = GENERATE(true, false);
  const std::string gpu =
      "install -D " + fixture("plugin") +
      " gtl/libmpi_gtl_hsa.so\n"
      "export CRAY_ACCEL_TARGET=amd_gfx90a PE_MPICH_GTL_DIR_amd_gfx90a=-L$PWD/gtl\n"
      "export PE_MPICH_GTL_LIBS_amd_gfx90a=-lmpi_gtl_hsa LD_DEBUG=files HOOKCHECK_FORMAT=json\n"
      "export MPICH_GPU_SUPPORT_ENABLED=" +
      std::string{is_needed ? "1" : "0"};
  const outcome done = run(mca("") + crays_module_stand_in + gpu, prove);
  INFO(done);
  CHECK(contains(done.err, "/gtl/libmpi_gtl_hsa.so") == is_needed);
  CHECK(contains(done.only_report().json, "\"preloads\":[]"));
}

TEST_CASE("MVAPICH 4 and MPICH 5 are proved with their own libraries", "[all]") {
  const auto [environment, library] = GENERATE(table<std::string, std::string>(
      {{"mvapich", "/mvapich/lib/libmpi.so.0"}, {"mpich-5", "/mpich-5/lib/libmpi.so.12"}}));
  expect_library(library, "", conda_hydra(environment) + " -n 2 " + prove);
  expect_library(library, like_srun + "PATH=" + conda + "/" + environment + "/bin:$PATH", prove);
}

TEST_CASE("a library with the standard ABI carries the trial and the job check", "[all]") {
  const std::string environment = GENERATE("mpich-5", "intel-mpi");
  const std::string library = conda + "/" + environment + "/lib/libmpi_abi.so.1";
  const outcome done =
      run(mca("") + "export I_MPI_FABRICS=shm HOOKCHECK_FORMAT=json HOOKCHECK_OUTPUT=job",
          "bash -c " + shell_quote(conda_hydra(environment) + " -n 3 " + prove +
                                   "--library=" + library + " && cat job"));
  INFO(done);
  const report made = done.only_report();
  CHECK(contains(made.json, "\"size\":3,\"library\":\"" + library));
  CHECK(contains(made.json, "\"where\":\"ranks 0-2 on "));
  CHECK(contains(made.cleared, "real messages arrive right after free"));
}

TEST_CASE("vet-modules names the library that each verdict is about", "[all]") {
  const std::string modules =
      "mkdir modules; add() { printf '#%%Module\\nprepend-path %s %s\\n' $2 $3 >modules/$1; }\n"
      "add mvapich PATH " +
      conda +
      "/mvapich/bin\n"
      "add for-srun LD_LIBRARY_PATH " +
      conda +
      "/mvapich/lib\n"
      "mkdir bin; ln -s /usr/bin/{mpiexec.hydra,hydra_pmi_proxy} bin; ln -s mpiexec.hydra "
      "bin/mpiexec\n"
      "export LAUNCHER='mpiexec" +
      hydra_on_loopback +
      " -n 2' MODULEPATH=$PWD/modules\n"
      "PATH=$PWD/bin:" +
      build_root + "/bin:$PATH; . /usr/share/modules/init/bash";
  const outcome done =
      run(mca("") + modules, source_root + "/examples/vet-modules mvapich for-srun");
  INFO(done);
  CHECK(done.status == 1);
  CHECK(contains(done.out, "PARTLY    mvapich (vetted/mvapich.txt): MVAPICH Version: 4.1 (" +
                               conda + "/mvapich/lib/libmpi.so.0)"));
  CHECK(contains(done.out, "\nNO-RESULT for-srun (vetted/for-srun.txt): cannot tell which MPI"));
}

TEST_CASE("vet-modules joins the lines of the library and of the transport") {
  const std::string saved =
      "cat >report <<END\n"
      "hookcheck: MPI is Some MPI 1.0\n    (/opt/libmpi.so.1)\n"
      "hookcheck: the messages went through one\n    transport\n"
      "  route:     free\n"
      "hookcheck: 0 errors, 0 warnings\nEND\n"
      "echo 'cat report' >launcher; module() { :; }; export -f module\n"
      "export LAUNCHER='sh launcher' PATH=" +
      build_root + "/bin:$PATH";
  const outcome done = run(saved, source_root + "/examples/vet-modules some");
  INFO(done);
  CHECK(done.status == 0);
  CHECK(done.out ==
        "PASS      some (vetted/some.txt): Some MPI 1.0 (/opt/libmpi.so.1); the messages went "
        "through one transport\n");
}
