// Steps that correct programs take, and that a preloaded library could trip over.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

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
  dprintf(open("ready", O_WRONLY | O_CREAT, 0600), "%d\n", getpid());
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

/// The thread is older than the handler, and takes the signal twice.
int handle_with_large_frame() {
  static const int number = std::atoi(std::getenv("SIGNAL"));
  static pthread_barrier_t is_set;
  static volatile int count = 0;
  pthread_barrier_init(&is_set, nullptr, 2);
  pthread_t thread;
  const auto take_signals = [](void*) -> void* {
    pthread_barrier_wait(&is_set);
    raise(number);
    raise(number);
    return nullptr;
  };
  pthread_create(&thread, nullptr, take_signals, nullptr);
  struct sigaction action {};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int) {
    volatile char frame[200000];
    for (std::size_t at = sizeof frame; at > 0; --at) frame[at - 1] = 1;
    count = count + frame[0];
  };
  struct sigaction found {};
  sigaction(number, &action, nullptr);
  sigaction(number, nullptr, &found);
  pthread_barrier_wait(&is_set);
  return pthread_join(thread, nullptr) != 0 || count != 2 || found.sa_handler != action.sa_handler;
}

int become_nobody() { return setuid(65534); }
int change_root() { return chroot("."); }
int wait_a_moment() { return usleep(300000); }
int signal_parent() { return kill(getppid(), SIGUSR1); }

int queue_value() { return sigqueue(std::atoi(std::getenv("JOB")), SIGUSR1, sigval{42}); }

int print_queued_value() {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGUSR1);
  sigprocmask(SIG_BLOCK, &wanted, nullptr);
  close(open("ready", O_WRONLY | O_CREAT, 0600));
  siginfo_t info{};
  sigwaitinfo(&wanted, &info);
  return std::printf("%d\n", info.si_value.sival_int) < 0;
}

/// Each of libc's ways to start `PROGRAM`.
int start_in_each_way() {
  char* const program = std::getenv("PROGRAM");
  char* const arguments[] = {program, nullptr};
  int failures = 0;
  for (int way = 0; way < 10; ++way) {
    // Each is said once for a path.
    const std::string path = program + std::to_string(way);
    failures += symlink(program, path.c_str()) != 0;
    const char* const name = path.c_str();
    pid_t child = 0;
    if (way == 8) posix_spawn(&child, name, nullptr, nullptr, arguments, environ);
    if (way == 9) posix_spawnp(&child, name, nullptr, nullptr, arguments, environ);
    if (way < 8 && fork() == 0) {
      if (way == 0) execve(name, arguments, environ);
      if (way == 1) execv(name, arguments);
      if (way == 2) execvp(name, arguments);
      if (way == 3) execvpe(name, arguments, environ);
      if (way == 4) execl(name, program, nullptr);
      if (way == 5) execlp(name, program, nullptr);
      if (way == 6) execle(name, program, nullptr, environ);
      if (way == 7) fexecve(open(name, O_RDONLY), arguments, environ);
      _exit(1);
    }
    int status = 1;
    wait(&status);
    failures += status != 0;
  }
  return failures;
}

int raise_abort() { std::abort(); }
}
