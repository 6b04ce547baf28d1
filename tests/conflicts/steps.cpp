// Steps of programs that meet a conflict. They know nothing of hookcheck.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr std::size_t page = 4096;
constexpr std::size_t ring_size = std::size_t{1} << 20;
constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;

void* const safepoint = mmap(nullptr, page, PROT_NONE, anonymous, -1, 0);
sigjmp_buf before_poll;

int handle(int number, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO;
  return sigaction(number, &action, nullptr);
}

/// A runtime knows its own faults by their address.
bool gives_up(int number, const siginfo_t* info) {
  return info->si_addr != safepoint && signal(number, SIG_DFL) != SIG_ERR && raise(number) == 0;
}

void move_on(int number, siginfo_t* info, void* context) {
  void (*const go_on)() = [] { siglongjmp(before_poll, 1); };
  if (!gives_up(number, info))
    static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP] = reinterpret_cast<greg_t>(go_on);
}

int (*volatile change_access)(void*, std::size_t, int) = mprotect;

int fill_ring(off_t file_size) {
  char name[40];
  static_cast<void>(std::snprintf(name, sizeof name, "/hookcheck-ring-%d", getpid()));
  const int file = shm_open(name, O_CREAT | O_RDWR, 0600);
  if (file < 0 || shm_unlink(name) != 0 || ftruncate(file, file_size) != 0) return 1;
  std::memset(mmap(nullptr, ring_size, PROT_WRITE, MAP_SHARED, file, 0), 1, ring_size);
  return 0;
}

pthread_t unmapper;
std::uintptr_t libcs_munmap = 0;
std::atomic<bool> is_held{false};
std::atomic<bool> may_go_on{false};

}  // namespace

extern "C" {

int handle_by_opening() {
  return handle(SIGSEGV, [](int number, siginfo_t* info, void*) {
    if (!gives_up(number, info)) mprotect(safepoint, page, PROT_READ);
  });
}
int handle_by_jumping() {
  return handle(SIGSEGV, [](int number, siginfo_t* info, void*) {
    if (!gives_up(number, info)) siglongjmp(before_poll, 1);
  });
}
int handle_by_moving_on() { return handle(SIGSEGV, move_on); }
int handle_through_pointer() {
  return handle(SIGSEGV, [](int number, siginfo_t* info, void*) {
    if (!gives_up(number, info)) change_access(safepoint, page, PROT_READ);
  });
}
int handle_by_printing() {
  return handle(SIGSEGV, [](int number, siginfo_t* info, void*) {
    dprintf(STDERR_FILENO, "fault at %p\n", info->si_addr);
    _exit(number);
  });
}
int stop_handling() { return signal(SIGSEGV, SIG_DFL) == SIG_ERR ? 1 : 0; }

int poll_safepoint() {
  if (mprotect(safepoint, page, PROT_NONE) != 0) return 1;
  return sigsetjmp(before_poll, 1) == 0 ? *static_cast<volatile char*>(safepoint) : 0;
}

int fill_short_ring() { return fill_ring(page); }
int fill_whole_ring() { return fill_ring(ring_size); }

// Left to chance, one job in five has its thread there. This holds it, as a scheduler might.
int hold_thread_in_munmap() {
  libcs_munmap = reinterpret_cast<std::uintptr_t>(dlsym(RTLD_DEFAULT, "munmap"));
  handle(SIGUSR1, [](int, siginfo_t*, void* context) {
    const greg_t place = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
    constexpr std::uintptr_t behind_system_call = 7;
    if (static_cast<std::uintptr_t>(place) != libcs_munmap + behind_system_call) return;
    for (is_held = true; !may_go_on;) usleep(1000);
  });
  const auto churn = [](void*) -> void* {
    while (!may_go_on)
      munmap(mmap(nullptr, ring_size, PROT_WRITE, anonymous | MAP_POPULATE, -1, 0), ring_size);
    return nullptr;
  };
  if (pthread_create(&unmapper, nullptr, churn, nullptr) != 0) return 1;
  for (; !is_held; usleep(200)) pthread_kill(unmapper, SIGUSR1);
  return 0;
}

int let_thread_go() {
  may_go_on = true;
  return pthread_join(unmapper, nullptr);
}
}
