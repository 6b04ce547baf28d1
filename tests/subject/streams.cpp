// Printing makes the C and C++ libraries allocate, and so bind their own slots.
#include <cstdio>
#include <iostream>

extern "C" int print() {
  std::FILE* file = std::fopen("/dev/null", "w");
  if (file == nullptr || std::fputs("hello\n", file) < 0 || std::fclose(file) != 0) return 1;
  return (std::cout << 1.5 << std::endl) ? 0 : 1;
}
