// Programs that start children, switch stacks and close libraries. They are built without the
// guard, and are correct unless their last argument is `faulty`.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <vector>

#include "scenario.hpp"

// Calls a function on another stack, which ends in a return address that leads nowhere.
extern "C" void call_on(char* top, void (*function)());
extern "C" [[noreturn]] void switch_back();
__asm__(
    ".pushsection .bss\n saved_stack: .zero 8\n .popsection\n"
    "call_on: push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
    "mov %rsp, saved_stack(%rip); mov %rdi, %rsp; movabs $0xdeaddeaddeaddead, %rbp; push %rbp\n"
    "jmp *%rsi\n"
    "switch_back: mov saved_stack(%rip), %rsp\n"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n");

// NOLINTBEGIN(clang-analyzer-*): the faults are deliberate
namespace {

using namespace scenarios;

bool is_faulty = false;

bool asked(const char* word) { return std::strcmp(arguments[0], word) == 0; }

[[gnu::noinline]] char* overrun(std::size_t size) {
  char* block = bytes(std::malloc(size));
  write_zero(block + size - (is_faulty ? 0 : 1));
  return block;
}

void expect_success(pid_t child) {
  int status = -1;
  EXPECT(waitpid(child, &status, 0) == child);
  if (status != 0) std::_Exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

/// Each block must keep the mark of the one thread that has it.
void mark_blocks(long mark, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    long* blocks[40];
    for (long*& block : blocks) *(block = static_cast<long*>(std::malloc(48))) = mark;
    for (long* block : blocks) {
      EXPECT(*opaque(block) == mark);
      std::free(block);
    }
  }
}

int allocate_in_child(void* /*argument*/) {
  closedir(opendir("/proc/self/fd"));
  mark_blocks(-1, 3);
  _exit(0);
}

[[gnu::noinline]] void start_child() {
  alignas(16) static char stack[1 << 16];
  if (asked("clone")) {
    return expect_success(
        clone(allocate_in_child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, nullptr));
  }
  const pid_t child = vfork();
  if (child == 0) allocate_in_child(nullptr);
  expect_success(child);
}

/// The children share the memory of threads that allocate, come and go.
void share_memory_with_children() {
  std::atomic<bool> is_done{false};
  std::vector<std::thread> threads;
  for (long mark = 1; mark <= 3; ++mark) {
    threads.emplace_back([&, mark] {
      while (!is_done) {
        std::thread{mark_blocks, 10 * mark, 20}.join();
        mark_blocks(mark, 20);
        std::free(opaque(std::malloc(20 << 20)));
      }
    });
  }
  for (int round = 0; round < 300; ++round)
    round % 2 == 0 ? start_child() : std::thread{start_child}.join();
  is_done = true;
  for (std::thread& each : threads) each.join();
}

void coroutine() {
  std::free(overrun(2000));
  std::free(overrun(200000));
  switch_back();
}

/// It has 3 KiB of stack, or room to abort, and what lies below that must stay as it is.
void run_coroutine() {
  constexpr std::size_t below = 16 << 10;
  const std::size_t size = below + (is_faulty ? 16 << 10 : 3 << 10);
  alignas(16) char local[2 * below];
  char* const stack = asked("local") ? local : bytes(std::malloc(size));
  std::memset(stack, 7, below);
  call_on(stack + size, coroutine);
  for (std::size_t at = 0; at < below; ++at) EXPECT(stack[at] == 7);
}

void run_coroutines() {
  std::free(opaque(std::malloc(1)));  // binds both names
  arguments[1][0] == 't' ? std::thread{run_coroutine}.join() : run_coroutine();
}

/// The kernel rounds the length up, and clears what lies behind the block.
void advise() {
  constexpr int wipe_on_fork = 18;
  for (const std::size_t size : {200000U, 1000000U}) {
    char* block = bytes(std::memset(valloc(size), 1, size));
    EXPECT(madvise(block, size, asked("wipe") ? wipe_on_fork : MADV_DONTNEED) == 0);
    if (is_faulty) block[size] = 1;
    if (const pid_t child = asked("wipe") ? fork() : 0; child != 0) expect_success(child);
    std::free(block);
  }
}

/// An RDMA library keeps the pages of small buffers from children, with all else that is on them.
void keep_small_blocks_from_child() {
  std::vector<char*> blocks(3000);
  for (char*& block : blocks) block = bytes(std::malloc(100));
  for (std::size_t index = 1000; index < 2000; index += 3) std::free(blocks[index]);
  char* const page = blocks[1501] - reinterpret_cast<std::uintptr_t>(blocks[1501]) % 4096;
  EXPECT(madvise(page, 4096, MADV_DONTFORK) == 0);
  if (const pid_t child = fork(); child != 0) return expect_success(child);
  overrun(300);
}

void end_worker() {
  if (const pid_t child = fork(); child != 0) return expect_success(child);
  overrun(100);
  if (asked("_exit")) _exit(0);
  if (asked("execl")) execl("/bin/sh", "sh", "-c", "test $0 = word", "word", nullptr);
  char variable[] = "NAME=value";
  std::vector<char*> variables{variable};
  for (char** each = environ; variables.back() != nullptr; ++each) variables.push_back(*each);
  if (asked("execle"))
    execle("/bin/sh", "sh", "-c", "test $NAME = value", nullptr, variables.data());
  if (asked("execlp")) execlp("true", "true", nullptr);
  EXPECT(asked("exit"));
}

/// Prints by how many KiB a thread makes the process grow.
void many_threads() {
  constexpr int count = 2000;
  static pthread_barrier_t all;
  pthread_barrier_init(&all, nullptr, count + 1);
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 64 << 10);
  const auto work = [](void* /*argument*/) -> void* {
    for (std::size_t size = 16; size < 5000; size *= 3) std::free(opaque(std::malloc(size)));
    pthread_barrier_wait(&all);
    pause();
    return nullptr;
  };
  pthread_t thread{};
  for (int index = 0; index < count; ++index)
    EXPECT(pthread_create(&thread, &small, work, nullptr) == 0);
  pthread_barrier_wait(&all);
  long pages[2] = {};
  EXPECT(std::fscanf(std::fopen("/proc/self/statm", "r"), "%ld %ld", pages, pages + 1) == 2);
  std::printf("%ld\n", pages[asked("resident") ? 1 : 0] * getpagesize() / 1024 / count);
}

/// FIRST SECOND SIZE WHICH: the second library comes to the place of the first.
void replace_plugin() {
  const std::size_t size = std::strtoul(arguments[2], nullptr, 10);
  char* blocks[2] = {};
  void* makers[2] = {};
  for (int index = 0; index < 2; ++index) {
    void* plugin = dlopen(arguments[index], RTLD_NOW);
    makers[index] = dlsym(plugin, "make");
    blocks[index] = reinterpret_cast<char* (*)(std::size_t)>(makers[index])(size);
    if (index == 0) dlclose(plugin);
  }
  EXPECT(makers[0] == makers[1]);
  write_zero(blocks[arguments[3][0] - '0'] + size);
}

/// Overruns in ways that a guard page or a watchpoint alone would miss.
void evade_watch() {
  const std::size_t size = asked("trap") ? 4008 : 4000;
  char* block = bytes(std::malloc(size));
  sigset_t all;
  sigfillset(&all);
  if (asked("blocked")) sigprocmask(SIG_BLOCK, &all, nullptr);
  if (asked("handler")) static_cast<void>(signal(SIGSEGV, [](int /*number*/) { _exit(1); }));
  if (asked("trap")) static_cast<void>(signal(SIGTRAP, SIG_DFL));
  asked("read") ? EXPECT(read(open("/dev/zero", O_RDONLY), block, size + 8) > 0)
                : write_zero(block + size);
  std::free(block);
}

/// A worker frees a damaged block while `exit` waits for it, and then writes its last line.
void damage_on_worker_at_exit() {
  static std::atomic<bool> is_told{false};
  static std::thread worker{[] {
    char* block = overrun(100);
    while (!is_told) usleep(1000);
    std::free(block);
    std::puts("last line");
  }};
  static_cast<void>(std::atexit([] {
    is_told = true;
    worker.join();
  }));
}

}  // namespace

int main(int argc, char** argv) {
  is_faulty = std::strcmp(argv[argc - 1], "faulty") == 0;
  return play(argc, argv,
              {{"children", share_memory_with_children},
               {"coroutine", run_coroutines},
               {"advise", advise},
               {"kept-from-child", keep_small_blocks_from_child},
               {"worker", end_worker},
               {"threads", many_threads},
               {"plugins", replace_plugin},
               {"evade", evade_watch},
               {"worker-at-exit", damage_on_worker_at_exit}});
}
// NOLINTEND(clang-analyzer-*)
