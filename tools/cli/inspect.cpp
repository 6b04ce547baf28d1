// `hookcheck inspect`.
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <hookcheck/detail/self_check/self_check.hpp>

#include "audit.hpp"
#include "commands.hpp"

// Weak, since an old glibc has neither.
extern "C" void* weak_reallocarray(void*, std::size_t, std::size_t) __asm__("reallocarray")
    __attribute__((weak));
extern "C" void* weak_aligned_alloc(std::size_t, std::size_t) __asm__("aligned_alloc")
    __attribute__((weak));

namespace {

/// The preloads are what is to be inspected, and they may end any process that has them.
int inspect_with_preloads(bool json) {
  setenv(hookcheck::detail::output_option.variable, "-", 1);
  if (report_audited_allocator({}, json)) return status_error_found;
  const std::string self = own_file(main_program);
  static_cast<void>(signal(SIGCHLD, SIG_DFL));
  const pid_t child = fork();
  if (child == 0) {
    execl(self.c_str(), self.c_str(), "inspect", json ? "--format=json" : nullptr, nullptr);
    _exit(127);
  }
  int status = 0;
  if (child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) &&
      WEXITSTATUS(status) <= status_bad_input)
    return WEXITSTATUS(status);
  complain(
      "a plain program does not survive this LD_PRELOAD or LD_AUDIT; if they need your program's "
      "libraries, use hookcheck run");
  return status_bad_input;
}

}  // namespace

int inspect_command(bool json) {
  using namespace hookcheck::detail;
  if (restore_preloads()) return inspect_with_preloads(json);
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
