// `hookcheck inspect`.
#include <malloc.h>

#include <cstdlib>
#include <hookcheck/detail/self_check/self_check.hpp>

#include "commands.hpp"

// Weak, since an old glibc has neither.
extern "C" void* weak_reallocarray(void*, std::size_t, std::size_t) __asm__("reallocarray")
    __attribute__((weak));
extern "C" void* weak_aligned_alloc(std::size_t, std::size_t) __asm__("aligned_alloc")
    __attribute__((weak));

int inspect_command(bool json) {
  using namespace hookcheck::detail;
  // A split is an error only where something imports the call, so import what ordinary programs do.
  for (const address function :
       {address_of(&calloc), address_of(&realloc), address_of(&posix_memalign),
        address_of(&memalign), address_of(&weak_reallocarray), address_of(&weak_aligned_alloc)}) {
    __asm__ volatile("" : : "r"(function));
  }
  int none = 0;
  options asked = read_options(none, nullptr);
  asked.chosen = mode::only;
  asked.json = json;
  asked.output = "-";
  inspection* done = run_inspection(nullptr);
  const bool has_error = print_report(done, asked);
  release(done);
  return has_error ? status_error_found : status_clean;
}
