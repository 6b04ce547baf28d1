// The MPI libraries under test, each on shared memory and loopback only.
#pragma once

#include <support/expect.hpp>

namespace support {

struct stack {
  std::string program;
  std::string launcher;
  std::string setup;
};

inline std::string conda_mpirun(const std::string& environment) {
  return on_loopback(conda + "/" + environment + "/bin/mpirun", environment == "openmpi-5");
}

inline const std::string hydra_on_loopback = " -launcher fork -hosts 127.0.0.1 -iface lo";

inline std::string conda_hydra(const std::string& environment) {
  return conda + "/" + environment + "/bin/mpiexec" + hydra_on_loopback;
}

/// `settings` are MCA parameters, as "name=value name=value".
inline std::string mca(const std::string& settings) {
  return "export UCX_TLS=self,sm UCX_NET_DEVICES=lo FI_PROVIDER=shm "
         "OMPI_MCA_btl_tcp_if_include=lo\n"
         "for each in " +
         settings + "; do export \"OMPI_MCA_$each\"; done\n";
}

inline stack debian_open_mpi(const std::string& settings, const std::string& ranks = "2") {
  return {subject("openmpi"), open_mpirun + " -n " + ranks, mca("btl=self,vader " + settings)};
}

inline stack open_mpi_5(const std::string& settings, const std::string& ranks = "2") {
  return {subject("openmpi_5"), conda_mpirun("openmpi-5") + " -n " + ranks,
          mca("btl=self,sm " + settings)};
}

inline stack open_mpi_3(const std::string& ranks = "2") {
  return {subject("openmpi_3"), conda_mpirun("openmpi-3") + " -n " + ranks, mca("btl=self,vader")};
}

inline stack mpich(const std::string& ranks = "2") {
  return {subject("mpich"), "mpiexec.mpich" + hydra_on_loopback + " -n " + ranks, mca("")};
}

inline stack intel_mpi() {
  const std::string prefix = conda + "/intel-mpi";
  return {subject("intel_mpi"), "",
          "export I_MPI_ROOT=" + prefix +
              " I_MPI_FABRICS=shm FI_PROVIDER=shm LD_LIBRARY_PATH=" + prefix + "/lib\n"};
}

inline const std::string with_pml_ucx = "pml=ucx pml_ucx_tls=any pml_ucx_devices=any";

/// Each rank writes its reports to a file, and they are printed when it ends, so that no launcher
/// can cut a long line in two. Only rank 0's are shown; any rank's failure fails the job.
inline std::string on_ranks(const stack& mpi, const std::string& steps) {
  return "bash -c " +
         shell_quote(
             mpi.program + steps +
             " >$$.json; status=$?; "
             "[ ${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-0}} != 0 ] || cat $$.json; exit $status");
}

}  // namespace support
