// Steps that crash, each in its own way. They know nothing of hookcheck.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

namespace {

template <class T>
T opaque(T value) {
  volatile T hidden = value;
  return hidden;
}

int on_threads(int count, void* (*work)(void*), std::size_t stack = std::size_t{1} << 20) {
  pthread_t threads[8];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack);
  for (int index = 0; index < count; ++index)
    pthread_create(&threads[index], &attributes, work, nullptr);
  for (int index = 0; index < count; ++index) pthread_join(threads[index], nullptr);
  return 0;
}

int set_handler(int number, void (*handler)(int), int flags = 0) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = flags;
  return sigaction(number, &action, nullptr);
}

void say(const char* words) {
  static_cast<void>(write(STDERR_FILENO, words, std::strlen(words)) > 0);
}

char* closed_page =
    static_cast<char*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
sigjmp_buf before_fault;
pthread_barrier_t all_ready;

}  // namespace

extern "C" {

int write_to_null() { return *opaque<int*>(nullptr) = 1; }
int write_to_no_address() { return *opaque(reinterpret_cast<int*>(0x4141414141414141)) = 1; }
int copy_to_null() {
  return std::memcpy(opaque<char*>(nullptr), "x", opaque(std::size_t{2})) == nullptr ? 1 : 0;
}
int call_null() { return opaque<int (*)()>(nullptr)() + 1; }
int call_data() { return reinterpret_cast<int (*)()>(opaque(&all_ready))() + 1; }
int divide_by_zero() { return opaque(7) / opaque(0); }
int trap() { __builtin_trap(); }
int give_up() { std::abort(); }
int throw_bad_alloc() {
  return opaque(::operator new(opaque(std::size_t{1} << 60))) == nullptr ? 1 : 0;
}

int read_past_file() {
  const int empty = fileno(std::tmpfile());
  return *static_cast<volatile char*>(mmap(nullptr, 4096, PROT_READ, MAP_SHARED, empty, 0));
}

// It allocates, so that the allocator is on top when the stack ends.
int recurse() {
  std::free(opaque(std::malloc(2000)));
  return opaque(true) ? opaque(recurse)() + 1 : 0;
}

int use_large_array() {
  char array[4 << 20];
  return *static_cast<char*>(std::memset(opaque(array), 0, sizeof array));
}

int free_twice() {
  void* block = std::malloc(2000);
  opaque(std::malloc(2000));
  std::free(opaque(block));
  std::free(block);
  return 0;
}

int free_wild_pointer() {
  std::free(opaque(reinterpret_cast<void*>(0x7770)));
  return 0;
}

char* make_field() { return static_cast<char*>(std::malloc(40000)); }

// The block is never freed. Innocent code meets the damage later, in the next block.
int overrun_into_pointer() {
  char* field = make_field();
  auto* next = static_cast<char**>(opaque(std::malloc(40000)));
  *next = field;
  std::memset(opaque(field), 0x7f, 60000);
  say("past the bug\n");
  return **opaque(next);
}

int leak() {
  for (int round = 0; round < 10; ++round) make_field();
  return 0;
}

int overrun_slightly() {
  opaque(make_field())[40000] = 1;
  return 0;
}

int use_freed_block() {
  char* block = make_field();
  std::free(opaque(block));
  return *opaque(block) = 0;
}

int damage_freed_block() {
  void** block = static_cast<void**>(std::malloc(48));
  std::free(opaque(block));
  *opaque(block) = reinterpret_cast<void*>(0x7770);
  for (int round = 0; round < 100000; ++round) opaque(std::malloc(48));
  return 0;
}

int fault_on_thread() {
  return on_threads(
      1, [](void*) { return write_to_null(), static_cast<void*>(nullptr); }, std::size_t{32} << 10);
}

int fault_on_all_threads() {
  pthread_barrier_init(&all_ready, nullptr, 8);
  return on_threads(8, [](void*) {
    return pthread_barrier_wait(&all_ready), write_to_null(), static_cast<void*>(nullptr);
  });
}

int recurse_on_thread() {
  return on_threads(1, [](void*) {
    reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "install"))();
    return recurse(), static_cast<void*>(nullptr);
  });
}

int recurse_on_plain_thread() {
  return on_threads(1, [](void*) { return recurse(), static_cast<void*>(nullptr); });
}

int start_many_threads() {
  for (int round = 0; round < 100; ++round) on_threads(8, [](void* none) { return none; });
  return 0;
}
int use_much_memory() { return std::malloc(std::size_t{300} << 20) == nullptr ? 1 : 0; }

int start_sleeping_thread() {
  pthread_t thread;
  const auto sleep_on = [](void* none) { return pause(), say("woken\n"), none; };
  return pthread_create(&thread, nullptr, sleep_on, nullptr) + usleep(10000);
}

int expect_default_termination() {
  struct sigaction present {};
  sigaction(SIGTERM, nullptr, &present);
  return present.sa_handler == SIG_DFL && signal(SIGTERM, SIG_DFL) == SIG_DFL ? 0 : 1;
}
int handle_termination() {
  return set_handler(SIGTERM, [](int) {});
}
int stop_handling_termination() { return set_handler(SIGTERM, SIG_DFL); }
int ignore_termination() { return set_handler(SIGTERM, SIG_IGN); }
int get_terminated() { return kill(getpid(), SIGTERM); }
int wait_for_ever() {
  for (;;) pause();
}
int say_done() { return say("done\n"), 0; }

int replace_own_file() { return std::rename("new.so", "gone.so"); }

int follow_freed_link() {
  int** node = static_cast<int**>(std::calloc(1, 48));
  static int value = 0;
  *node = &value;
  std::free(opaque(node));
  return **opaque(node);
}

int wreck_stack_and_fault() {
  void** frame = static_cast<void**>(__builtin_frame_address(0));
  for (int index = 0; index < 16; ++index)
    opaque(frame)[index] = reinterpret_cast<void*>(0x4141414141414141);
  return write_to_null() + 1;
}

int hold_loader_lock() {
  pthread_t thread;
  pthread_barrier_init(&all_ready, nullptr, 2);
  pthread_create(
      &thread, nullptr,
      [](void*) {
        dl_iterate_phdr([](dl_phdr_info*, std::size_t,
                           void*) { return pthread_barrier_wait(&all_ready), pause(); },
                        nullptr);
        return static_cast<void*>(nullptr);
      },
      nullptr);
  pthread_barrier_wait(&all_ready);
  return 0;
}

int clog_standard_error() {
  int ends[2];
  if (pipe2(ends, O_NONBLOCK) != 0) return 1;
  while (write(ends[1], "x", 1) == 1) {
  }
  return fcntl(ends[1], F_SETFL, 0) == 0 && dup2(ends[1], STDERR_FILENO) >= 0 ? 0 : 1;
}

int use_up_memory() {
  const rlimit limit{std::size_t{256} << 20, std::size_t{256} << 20};
  if (setrlimit(RLIMIT_AS, &limit) != 0) return 1;
  while (mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {
  }
  return 0;
}

// Handlers like those of language runtimes.
int handle_by_opening_page() {
  return set_handler(SIGSEGV, [](int) { mprotect(closed_page, 4096, PROT_READ | PROT_WRITE); });
}
int handle_once_by_opening_page() {
  return set_handler(
      SIGSEGV, [](int) { mprotect(closed_page, 4096, PROT_READ | PROT_WRITE); },
      static_cast<int>(SA_RESETHAND));
}
int handle_by_jumping() {
  return set_handler(
      SIGSEGV, [](int) { siglongjmp(before_fault, 1); }, SA_NODEFER);
}
int handle_by_resetting() {
  return set_handler(SIGSEGV,
                     [](int number) { say("earlier handler\n"), signal(number, SIG_DFL); });
}
int handle_by_raising() {
  return set_handler(SIGSEGV, [](int number) {
    say("earlier handler\n"), signal(number, SIG_DFL), raise(number);
  });
}
int handle_by_aborting() {
  return set_handler(SIGSEGV, [](int) { say("earlier handler\n"), std::abort(); });
}

int handle_with_deep_stack() {
  return set_handler(SIGSEGV, [](int) {
    char frame[2 << 20];
    std::memset(opaque(frame), 1, sizeof frame);
    mprotect(closed_page, 4096, PROT_READ | PROT_WRITE);
  });
}
int handle_abort_by_returning() {
  return set_handler(SIGABRT, [](int) { say("earlier handler\n"); });
}
int handle_overflow_by_aborting() {
  return set_handler(
      SIGSEGV, [](int) { std::abort(); }, SA_ONSTACK);
}
int save_and_restore_handler() {
  return signal(SIGABRT, signal(SIGABRT, SIG_IGN)) == SIG_ERR ? 1 : 0;
}
int raise_abort() { return raise(SIGABRT); }
int raise_bus_error() { return raise(SIGBUS) + opaque(0); }

int abort_in_vfork_child() {
  if (vfork() == 0) std::abort();
  return 0;
}

int get_aborted_while_allocating() {
  const pid_t parent = getpid();
  if (fork() == 0) _exit(usleep(50000) + kill(parent, SIGABRT));
  for (;;) std::free(opaque(std::malloc(2000)));
}

// Once a report has begun, another thread opens the page that faulted, and then ends the process.
int fault_beside_busy_thread() {
  pthread_t thread;
  pthread_barrier_init(&all_ready, nullptr, 2);
  pthread_create(
      &thread, nullptr,
      [](void*) -> void* {
        struct sigaction first {
        }, now{};
        sigaction(SIGBUS, nullptr, &first);
        pthread_barrier_wait(&all_ready);
        while (sigaction(SIGBUS, nullptr, &now) == 0 && now.sa_handler == first.sa_handler) {
        }
        mprotect(closed_page, 4096, PROT_READ | PROT_WRITE);
        std::exit(0);
      },
      nullptr);
  pthread_barrier_wait(&all_ready);
  return *opaque(closed_page) = 0;
}

int touch_closed_page() {
  if (mprotect(closed_page, 4096, PROT_NONE) != 0) return 1;
  if (sigsetjmp(before_fault, 0) == 0) *opaque(closed_page) = 1;
  return 0;
}

// A listener with a bug, which a hook calls.
int listen_to_ucm_badly() {
  using subscribe = int(int events, int priority, void (*)(), void*);
  auto* set = reinterpret_cast<subscribe*>(dlsym(RTLD_DEFAULT, "ucm_set_event_handler"));
  static bool is_armed = false;
  set(
      1 << 17, 0, [] { static_cast<void>(is_armed && write_to_null() != 0); }, nullptr);
  is_armed = true;
  return 0;
}

int listen_to_opal_badly() {
  using subscribe = int(void (*)(), void*);
  reinterpret_cast<subscribe*>(dlsym(RTLD_DEFAULT, "opal_mem_hooks_register_release"))(
      [] { write_to_null(); }, nullptr);
  return 0;
}

int crash_launcher() { return kill(getppid(), SIGSEGV) == 0 && sleep(2) == 0 ? 0 : 1; }
}
