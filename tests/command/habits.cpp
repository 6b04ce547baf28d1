// Steps that correct programs take, and that a preloaded library could trip over.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

/// `size` bytes above pages that cannot be touched.
stack_t short_stack(std::size_t size) {
  constexpr std::size_t gap = 1 << 16;
  char* low =
      static_cast<char*>(mmap(nullptr, gap + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(low + gap, size, PROT_READ | PROT_WRITE);
  return {low + gap, 0, size};
}

int call_on_short_stack(void (*function)()) {
  static ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = short_stack(std::strtoul(std::getenv("STACK"), nullptr, 10));
  makecontext(&fiber, function, 0);
  return setcontext(&fiber);
}

int open_data() { return open("data", O_WRONLY | O_CREAT, 0600); }

}  // namespace

extern "C" {

/// glibc finds the damage, and aborts, while it holds the lock of its heap.
int exit_inside_malloc() {
  pthread_t thread;
  pthread_create(
      &thread, nullptr, [](void*) -> void* { return pause(), nullptr; }, nullptr);
  signal(SIGABRT, [](int) { std::exit(5); });
  const volatile std::size_t size = 120000;
  std::memset(std::malloc(size), 0x7f, size + 64);
  return std::malloc(size) != nullptr;
}

int exit_on_short_stack() {
  return call_on_short_stack([] { std::exit(0); });
}

int abort_on_short_stack() { return call_on_short_stack(std::abort); }

int set_title() {
  for (char** item = environ; *item != nullptr; ++item) std::memset(*item, 'x', std::strlen(*item));
  return 0;
}

int enter_folder() { return chdir("folder"); }

int write_data_as_error() { return close(2), open_data() != 2 || write(2, "1 2 3\n", 6) != 6; }
int write_data_as_output() { return close(1), open_data() != 1 || write(1, "1 2 3\n", 6) != 6; }
int reopen_error() { return std::freopen("log", "w", stderr) == nullptr; }

int overrun_block() {
  const volatile std::size_t size = 24;
  std::free(std::memset(std::malloc(size), 1, size + 1));
  return 0;
}

int use_up_descriptors() {
  const rlimit few{64, 64};
  setrlimit(RLIMIT_NOFILE, &few);
  while (open("/dev/null", O_RDONLY) >= 0) {
  }
  return 0;
}

/// It takes a while over its checkpoint, in which a second signal would arrive.
int count_term_signals() {
  static volatile sig_atomic_t count = 0;
  signal(SIGTERM, [](int) { count = count + 1; });
  close(open("ready", O_WRONLY | O_CREAT, 0600));
  while (count == 0) usleep(100);
  timespec writing{0, 200'000'000};
  while (nanosleep(&writing, &writing) != 0) {
  }
  return std::printf("%d signal\n", count) < 0;
}

int fork_beside_dlopen() {
  pthread_t thread;
  dlopen("libm.so.6", RTLD_NOW);
  pthread_create(
      &thread, nullptr,
      [](void*) -> void* {
        for (;;) dlclose(dlopen("libm.so.6", RTLD_NOW));
      },
      nullptr);
  int status = 0;
  for (int child = 0; child < 100 && status == 0; ++child) {
    if (fork() == 0) alarm(8), _exit(dlopen("libresolv.so.2", RTLD_NOW) == nullptr);
    wait(&status);
  }
  _exit(status != 0);
}

int handle_with_large_frame() {
  struct sigaction action {};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int) {
    volatile char frame[200000];
    for (std::size_t at = sizeof frame; at > 0; --at) frame[at - 1] = 1;
  };
  sigaction(SIGUSR1, &action, nullptr);
  pthread_t thread;
  pthread_create(
      &thread, nullptr, [](void*) -> void* { return raise(SIGUSR1), nullptr; }, nullptr);
  return pthread_join(thread, nullptr);
}

int raise_abort() { std::abort(); }
}
