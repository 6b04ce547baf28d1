// A program that is built without hookcheck. It takes the steps that its arguments name, and passes
// over any other argument.
#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

char** arguments;
char* volatile block;
int* volatile nowhere;

char* xmalloc(std::size_t size) { return static_cast<char*>(std::malloc(size)); }

void overrun() {
  block = xmalloc(100);
  block[100] = 1;
}

void overrun_another() {
  block = xmalloc(100);
  block[100] = 1;
}

void overrun_many_sizes() {
  for (std::size_t size = 1; size < 50; ++size) {
    block = xmalloc(size);
    block[size] = 1;
  }
}

void fill_error_pipe() {
  const int flags = fcntl(STDERR_FILENO, F_GETFL);
  char line[4096];
  std::memset(line, '\n', sizeof line);
  fcntl(STDERR_FILENO, F_SETFL, flags | O_NONBLOCK);
  while (write(STDERR_FILENO, line, sizeof line) > 0) {
  }
  fcntl(STDERR_FILENO, F_SETFL, flags);
}

void on_thread(void (*work)()) {
  const auto start = [](void* it) -> void* {
    (*static_cast<void (**)()>(it))();
    return nullptr;
  };
  pthread_t thread;
  if (pthread_create(&thread, nullptr, start, &work) == 0) pthread_join(thread, nullptr);
}

void exit_at_alarms(long microseconds) {
  std::signal(SIGALRM, [](int) { _exit(0); });
  const itimerval once{{0, 0}, {0, microseconds}};
  setitimer(ITIMER_REAL, &once, nullptr);
}

/// The signal often finds the guard with a lock held.
void exit_from_alarm() {
  exit_at_alarms(2000);
  for (;;) std::free(xmalloc(2000));
}

void exit_from_signal_stack() {
  static char room[20 << 10];
  const stack_t stack{room, 0, sizeof room};
  struct sigaction action {};
  action.sa_handler = [](int) { _exit(0); };
  action.sa_flags = SA_ONSTACK;
  sigaltstack(&stack, nullptr);
  sigaction(SIGUSR1, &action, nullptr);
  std::raise(SIGUSR1);
}

/// Prints the address space that 100 small threads take, in KiB for each.
void measure_threads() {
  const auto mapped = [] {
    long pages = 0;
    std::FILE* status = std::fopen("/proc/self/statm", "r");
    const int count = std::fscanf(status, "%ld", &pages);
    std::fclose(status);
    return count == 1 ? pages * getpagesize() / 1024 : -1;
  };
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 64 << 10);
  const long before = mapped();
  for (int count = 0; count < 100; ++count) {
    pthread_t thread;
    pthread_create(
        &thread, &small,
        [](void*) -> void* {
          for (;;) pause();
        },
        nullptr);
  }
  std::printf("%ld\n", (mapped() - before) / 100);
}

/// The child outlives its parent, and has no standard streams.
void become_daemon() {
  if (fork() != 0) return;
  for (int descriptor = 0; descriptor < 3; ++descriptor) close(descriptor);
  for (int turn = 0; turn < 2000 && access("done", F_OK) != 0; ++turn) usleep(10000);
  _exit(0);
}

void overrun_larger() {
  block = xmalloc(300);
  block[300] = 1;
}

void overrun_and_free(std::size_t size) {
  block = xmalloc(size);
  block[size] = 1;
  std::free(block);
}

void fault_at_depth(int depth) {
  if (depth > 0) fault_at_depth(depth - 1);
  *nowhere = 1;
}

void fault_elsewhere() { *nowhere = 2; }

int rank() { return std::atoi(std::getenv("PMI_RANK")); }

/// Another thread calls `end` once the tests' symboliser has started, and has made its file.
void end_during_report(void (*end)()) {
  static void (*ending)();
  ending = end;
  const auto wait_and_end = [](void*) -> void* {
    while (access("symbolising", F_OK) != 0) usleep(1000);
    ending();
    return nullptr;
  };
  pthread_t thread;
  pthread_create(&thread, nullptr, wait_and_end, nullptr);
}

void capture_output_in(int descriptor) {
  dup2(descriptor, STDOUT_FILENO);
  dup2(descriptor, STDERR_FILENO);
}

void capture_in_pipe() {
  int ends[2] = {};
  if (pipe(ends) == 0) capture_output_in(ends[1]);
}

struct step {
  const char* name;
  void (*take)();
};

const step steps[] = {
    {"overrun", overrun},
    {"overrun_another", overrun_another},
    {"overrun_many_sizes", overrun_many_sizes},
    {"overrun_larger", overrun_larger},
    {"overrun_from_here", [] { overrun_and_free(4000); }},
    {"overrun_from_there", [] { overrun_and_free(4000); }},
    {"fault_at_depth_of_rank", [] { fault_at_depth(rank()); }},
    {"fault_elsewhere", fault_elsewhere},
    {"wreck_heap", [] { std::free(reinterpret_cast<void*>(0x7000123450)); }},
    {"write_results", [] { std::fputs("result\n", std::fopen("results", "w")); }},
    {"write_results_last",
     [] { std::at_quick_exit([] { std::fclose(std::fopen("results", "w")); }); }},
    {"measure_threads", measure_threads},
    {"become_daemon", become_daemon},
    {"ignore_faults", [] { std::signal(SIGSEGV, SIG_IGN); }},
    {"allocate", [] { std::free(xmalloc(10)); }},
    {"start_again", [] { execl(arguments[0], arguments[0], "raise_fault", nullptr); }},
    {"raise_fault", [] { std::raise(SIGSEGV); }},

    {"close_error", [] { std::fclose(stderr); }},
    {"close_error_at_exit", [] { std::atexit([] { std::fclose(stderr); }); }},
    {"silence_error", [] { dup2(open("/dev/null", O_WRONLY), STDERR_FILENO); }},
    {"capture_in_pipe", capture_in_pipe},
    {"capture_in_file", [] { capture_output_in(fileno(std::tmpfile())); }},
    {"exec_meanwhile", [] { end_during_report([] { execl("/bin/true", "true", nullptr); }); }},
    {"kill_meanwhile", [] { end_during_report([] { kill(getpid(), SIGKILL); }); }},
    {"exit_meanwhile", [] { end_during_report([] { syscall(SYS_exit_group, 0L); }); }},
    {"fill_error_pipe", fill_error_pipe},
    {"enlarge_error_pipe", [] { fcntl(STDERR_FILENO, F_SETPIPE_SZ, 1 << 20); }},
    {"get_cancelled", [] { pthread_cancel(pthread_self()); }},
    {"exit_soon", [] { exit_at_alarms(100000); }},

    {"free", [] { std::free(block); }},
    {"free_at_exit", [] { std::atexit([] { std::free(block); }); }},
    {"exit", [] { std::exit(0); }},
    {"exit_on_thread", [] { on_thread([] { std::exit(0); }); }},
    {"_exit", [] { _exit(0); }},
    {"quick_exit", [] { std::quick_exit(0); }},
    {"exit_from_alarm", exit_from_alarm},
    {"exit_from_signal_stack", exit_from_signal_stack},
    {"fault", [] { *nowhere = 1; }},
    {"abort", [] { std::abort(); }},
    {"exit_at_fault", [] { std::signal(SIGSEGV, [](int) { _exit(7); }); }},
    {"get_terminated", [] { std::raise(SIGTERM); }},
};

}  // namespace

int main(int argc, char** argv) {
  arguments = argv;
  for (int index = 1; index < argc; ++index) {
    for (const step& each : steps) {
      if (std::strcmp(each.name, argv[index]) == 0) each.take();
    }
  }
}
