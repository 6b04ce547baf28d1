// Scenarios for a program that is linked with guard_malloc.hpp.
#include <hookcheck/guard.hpp>

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <thread>

#include "scenario.hpp"

// Old glibc does not declare these, or defines them inline.
void* exported_aligned_alloc(std::size_t, std::size_t) __asm__("aligned_alloc");
void* exported_reallocarray(void*, std::size_t, std::size_t) __asm__("reallocarray");

// NOLINTBEGIN(clang-analyzer-*): the faults are deliberate
namespace {

namespace guard = hookcheck::guard;
using namespace scenarios;

char* from_before_main = nullptr;
void before_libc_is_ready(int /*argc*/, char** /*argv*/, char** /*environment*/) {
  from_before_main = bytes(std::malloc(13));
}
[[gnu::used, gnu::section(".preinit_array")]] void (*preinit)(int, char**,
                                                              char**) = before_libc_is_ready;

struct last_words {
  ~last_words() {
    std::free(from_before_main);
    if (is_faulty) write_zero(from_before_main);
  }
  bool is_faulty = false;
} after_main;

void c_family() {
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t blocks = guard::current_usage().live_blocks;
  void* aligned = nullptr;
  EXPECT(posix_memalign(&aligned, 256, 256) == 0 && is_aligned(aligned, 256));
  void* const made[] = {aligned,          exported_aligned_alloc(512, 512),
                        memalign(128, 5), valloc(1),
                        pvalloc(1),       calloc(3, 5),
                        malloc(0),        realloc(nullptr, 7),
                        strdup("text")};
  EXPECT(is_aligned(made[1], 512) && is_aligned(made[2], 128));
  EXPECT(is_aligned(made[3], page) && is_aligned(made[4], page));
  EXPECT(malloc_usable_size(made[4]) >= page && malloc_usable_size(made[5]) >= 15 &&
         malloc_usable_size(nullptr) == 0);
  EXPECT(std::memcmp(made[5], "\0\0\0\0\0\0\0\0\0\0\0\0\0\0", 15) == 0 && made[6] != nullptr);
  if (blocks != 0) EXPECT(guard::current_usage().live_blocks == blocks + 9);
  errno = EDOM;
  for (void* block : made) free(opaque(block));
  EXPECT(errno == EDOM && guard::current_usage().live_blocks == blocks);
  free(realloc(opaque(malloc(5)), 0));
  EXPECT(guard::current_usage().live_blocks == blocks);
}

template <class Call>
bool fails_with(int reason, Call call) {
  errno = 0;
  return opaque(call()) == nullptr && *opaque(&errno) == reason;
}

void bad_input() {
  const std::size_t huge = opaque(SIZE_MAX - 8);
  const std::size_t odd = opaque(std::size_t{24});
  void* untouched = &untouched;
  EXPECT(posix_memalign(&untouched, odd, 8) == EINVAL &&
         posix_memalign(&untouched, odd / 6, 8) == EINVAL);
  EXPECT(posix_memalign(&untouched, 64, huge) == ENOMEM && untouched == &untouched);

  EXPECT(opaque(memalign(huge, 8)) == nullptr);
  EXPECT(fails_with(ENOMEM, [=] { return malloc(huge); }));
  EXPECT(fails_with(ENOMEM, [=] { return pvalloc(huge); }));
  EXPECT(fails_with(ENOMEM, [=] { return calloc(huge / 2 + 6, 2); }));
  char* block = strdup("whole");
  EXPECT(fails_with(ENOMEM, [=] { return realloc(opaque(block), huge); }));
  EXPECT(fails_with(ENOMEM, [=] { return exported_reallocarray(opaque(block), huge / 2 + 6, 2); }));
  block = bytes(exported_reallocarray(block, 10, 10));
  EXPECT(std::strcmp(block, "whole") == 0);
  free(block);
}

void operators() {
  const std::align_val_t wide{128};
  const std::size_t blocks = guard::current_usage().live_blocks;
  operator delete(opaque(operator new(9)));
  operator delete(opaque(operator new(9)), 9);
  operator delete(opaque(operator new(9, std::nothrow)), std::nothrow);
  operator delete(opaque(operator new(9, wide)), wide);
  operator delete(opaque(operator new(9, wide)), 9, wide);
  operator delete(opaque(operator new(9, wide, std::nothrow)), wide, std::nothrow);
  operator delete[](opaque(operator new[](9)));
  operator delete[](opaque(operator new[](9)), 9);
  operator delete[](opaque(operator new[](9, std::nothrow)), std::nothrow);
  operator delete[](opaque(operator new[](9, wide)), wide);
  operator delete[](opaque(operator new[](9, wide)), 9, wide);
  operator delete[](opaque(operator new[](9, wide, std::nothrow)), wide, std::nothrow);
  EXPECT(guard::current_usage().live_blocks == blocks);
}

void failing_new() {
  static int calls = 0;
  const std::size_t huge = opaque(SIZE_MAX / 4);
  std::set_new_handler([] {
    if (++calls % 3 == 0) throw std::bad_alloc{};
  });
  EXPECT(opaque(operator new(huge, std::nothrow)) == nullptr && calls == 3);
  std::set_new_handler([] {
    ++calls;
    std::set_new_handler(nullptr);
  });
  try {
    opaque(operator new[](huge));
  } catch (const std::bad_alloc&) {
    ++calls;
  }
  EXPECT(calls == 5);
}

void churn(int steps) {
  for (int step = 0; step < steps; ++step) free(opaque(malloc(step % 7 == 0 ? 9000 : 40)));
}

/// Other threads hold the guard's locks most of the time, and handlers allocate around the `fork`.
void forks() {
  pthread_atfork([] { churn(100); }, [] { churn(100); }, [] { churn(100); });
  std::atomic<bool> done{false};
  std::thread allocating{[&] {
    while (!done) churn(100);
  }};
  std::thread verifying{[&] {
    while (!done) {
      guard::verify();
      usleep(100);
    }
  }};
  char* inherited = strdup("inherited");
  for (int round = 0; round < 40; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      free(inherited);
      std::thread beside{churn, 300};
      churn(300);
      beside.join();
      _exit(static_cast<int>(guard::verify()));
    }
    int status = -1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
  }
  done = true;
  allocating.join();
  verifying.join();
  free(inherited);
}

long mapped_pages() {
  long pages = 0;
  std::FILE* file = std::fopen("/proc/self/statm", "r");
  EXPECT(file != nullptr && std::fscanf(file, "%ld", &pages) == 1);
  std::fclose(file);
  return pages;
}

/// Each thread also frees from a key's destructor, when its C++ objects are long gone.
void many_threads() {
  static pthread_key_t key;
  pthread_key_create(&key, free);
  const auto work = [] {
    pthread_setspecific(key, opaque(malloc(50)));
    for (int step = 0; step < 100; ++step) free(opaque(malloc(40)));
  };
  std::thread{work}.join();
  const long before = mapped_pages();
  for (int round = 0; round < 500; ++round) std::thread{work}.join();
  EXPECT(mapped_pages() - before < 1500);  // a record for each would take 3,500
}

/// Under `ulimit -v`: memory runs out cleanly, and what the quarantine holds is given back.
void exhaustion() {
  static void* held[4096];
  std::size_t count = 0;
  while (count < 4096 && (held[count] = opaque(malloc(1 << 20))) != nullptr) ++count;
  EXPECT(errno == ENOMEM && count < 4096);
  std::printf("%zu\n", count);
  while (count != 0) free(held[--count]);
  const std::size_t most = std::size_t{120} << 20;
  void* first = opaque(malloc(most));
  EXPECT(first != nullptr);
  std::thread{[=] { free(first); }}.join();
  void* second = opaque(malloc(most));
  EXPECT(second != nullptr);
  free(second);
}

/// Blocks that never passed through the guard, also at addresses that were once guarded.
void foreign_blocks() {
  void* plugin = dlopen(arguments[0], RTLD_NOW | RTLD_DEEPBIND);
  EXPECT(plugin != nullptr);
  const auto make = reinterpret_cast<void* (*)(std::size_t)>(dlsym(plugin, "plugin_malloc"));
  static void* held[600];
  for (std::size_t round = 0; round < 4; ++round) {
    for (void*& block : held) block = malloc(150 + 16 * round);
    for (void* block : held) free(opaque(block));
    const std::size_t blocks = guard::current_usage().live_blocks;
    for (void*& block : held) block = std::memcpy(make(24 + 48 * round), "kept", 5);
    EXPECT(guard::current_usage().live_blocks == blocks && malloc_usable_size(held[0]) >= 24);
    held[0] = realloc(held[0], 300000);
    EXPECT(std::strcmp(bytes(held[0]), "kept") == 0);
    for (void* block : held) free(block);
  }
}

void late_double_free() {
  char* block = bytes(malloc(200));
  free(opaque(block));
  for (int step = 0; step < 500; ++step) free(opaque(malloc(40)));
  free(block);
}

}  // namespace

int main(int argc, char** argv) {
  return play(
      argc, argv,
      {
          {"c-family", c_family},
          {"bad-input", bad_input},
          {"operators", operators},
          {"failing-new", failing_new},
          {"forks", forks},
          {"many-threads", many_threads},
          {"exhaustion", exhaustion},
          {"foreign-blocks", foreign_blocks},
          {"late-double-free", late_double_free},
          {"count", [] { std::printf("%zu\n", guard::current_usage().live_blocks); }},
          {"overflow-early-block", [] { write_zero(from_before_main + 13); }},
          {"write-after-main", [] { after_main.is_faulty = true; }},
          {"overflow-leaked-block",
           [] {
             std::printf("result\n");
             write_zero(bytes(malloc(13)) + 13);
           }},
          {"unaligned-delete",
           [] { operator delete(opaque(operator new (9, std::align_val_t{64}))); }},
          {"free-static",
           [] {
             alignas(16) static long cells[4] = {0, 49, 0, 0};
             free(opaque(cells + 2));
           }},
          {"free-stack",
           [] {
             std::thread{[] {
               alignas(16) long cells[4] = {0, 49, 0, 0};
               free(opaque(cells + 2));
             }}.join();
           }},
          {"free-wild",
           [] {
             free(opaque(bytes(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) +
                         64));
           }},
      });
}
// NOLINTEND(clang-analyzer-*)
