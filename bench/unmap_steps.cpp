// A step for the tests' subject: the time to give one untouched page up, by libc and by a raw
// system call, in turn.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>

#include "timing.hpp"

namespace {

/// In nanoseconds for each page.
template <class Call>
double time_of(Call unmap) {
  constexpr long count = 1000;
  const long page = getpagesize();
  auto* pages =
      reinterpret_cast<char*>(syscall(SYS_mmap, nullptr, count * page, long{PROT_READ | PROT_WRITE},
                                      long{MAP_PRIVATE | MAP_ANONYMOUS}, -1L, 0L));
  return 1e6 / count * milliseconds([&] {
           for (long index = 0; index < count; ++index) unmap(pages + index * page, page);
         });
}

}  // namespace

extern "C" int time_unmaps() {
  std::vector<double> raw;
  std::vector<double> ratios;
  for (int round = 0; round < 301; ++round) {
    raw.push_back(time_of([](char* page, long size) { syscall(SYS_munmap, page, size); }));
    ratios.push_back(time_of([](char* page, long size) { munmap(page, size); }) / raw.back());
  }
  std::printf("munmap: %.2f times the system call of %.0f ns\n", median(ratios), median(raw));
  return 0;
}
