// Stands in for an MPI with an interface of its own, and for a program that uses it.
#include <cstdio>
#include <cstdlib>

extern "C" {
int MPI_Init(int* count, char*** words);
int MPI_Send(const void* data, int count, char type);

#ifdef PROGRAM
int main() {
  static void* const block = std::malloc(8);
  return MPI_Init(nullptr, nullptr) + MPI_Send(block, 100, 'd');
}
#else
int PMPI_Init(int* /*count*/, char*** /*words*/) { return 0; }
int MPI_Init(int* /*count*/, char*** /*words*/) { return 0; }
int MPI_Send(const void* /*data*/, int count, char type) {
  return std::printf("sent %d%c\n", count, type) > 0 ? 0 : 1;
}
#endif
}
