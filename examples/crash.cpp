// An overrun that kills innocent code, later. The handler traces it back to its block.
#include <cstdlib>
#include <cstring>
#include <hookcheck/crash.hpp>
#include <hookcheck/guard_malloc.hpp>

char* volatile field;
char** volatile rows;

[[gnu::noinline]] void make_field() { field = static_cast<char*>(std::malloc(800)); }

int main() {
  hookcheck::crash::install();  // in an MPI program, after MPI_Init
  make_field();
  rows = static_cast<char**>(std::malloc(100 * sizeof(char*)));
  rows[0] = field;
  std::memset(field, 1, 1600);
  return rows[0][0];
}
