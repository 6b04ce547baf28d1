// A stand-in for the three libraries of Open MPI 6.0: libopen_mpi, and on top of it libmpi and
// libmpi_abi. Each name is in the library that has it there. It sends nothing.
extern "C" {

#ifdef INNER_LIBRARY
int ompi_mpi_comm_world = 0;  // its one rank
int ompi_mpi_finalize() { return 0; }
int OMPI_C_MPI_COMM_DUP_FN() { return 0; }
#else
int ompi_mpi_finalize();

int PMPI_Init() { return 0; }
int MPI_Finalize() { return ompi_mpi_finalize(); }
int MPI_Abi_get_version() { return 0; }

int MPI_Comm_rank(const int* communicator, int* rank) {
  *rank = *communicator;
  return 0;
}

#ifdef OWN_INTERFACE
int MPI_Comm_c2f() { return 0; }
#endif
#endif
}
