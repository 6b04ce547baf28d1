// Scenarios with arrays, for a program that runs under `hookcheck run --guard`.
#include <fcntl.h>
#include <malloc.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "scenario.hpp"

// NOLINTBEGIN(clang-analyzer-*): the faults are deliberate
namespace {

using namespace scenarios;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

long argument(int index) { return std::strtol(arguments[index], nullptr, 10); }

[[gnu::noinline]] char* make_array(std::size_t size) {
  return bytes(std::malloc(size));  // [allocated]
}

[[gnu::noinline]] void bad_write(char* where) {
  *static_cast<volatile char*>(opaque(where)) = 1;  // [written]
}

/// SIZE OFFSET
void touch(bool writes) {
  char* array = make_array(static_cast<std::size_t>(argument(0)));
  writes ? bad_write(array + argument(1)) : static_cast<void>(read_byte(array + argument(1)));
  std::free(array);
}

/// COUNT EXTRA: the ghost cells were not allocated, and the allocator has work to do meanwhile.
void fill_with(double value) {
  auto* cells = reinterpret_cast<double*>(make_array(static_cast<std::size_t>(8 * argument(0))));
  for (long index = 0; index < argument(0) + argument(1); ++index) *opaque(cells + index) = value;
  for (std::size_t size = 64; size < 60000; size += size / 2) std::free(aligned_alloc(64, size));
  std::free(cells);
}

/// The last block of a slab is overrun, up to the allocator's own header.
void leave_slab() {
  char* last = make_array(40000);
  for (char* next = nullptr; (next = make_array(40000)) - last < 43600 && next > last;) last = next;
  std::memset(opaque(last), 1, 45000);
  for (int round = 0; round < 100; ++round) make_array(40000);
}

/// The array grows by small steps or large ones, and is then overrun on the side that is named.
void grow() {
  const auto step = static_cast<std::size_t>(argument(0));
  char* array = nullptr;
  std::size_t size = 0;
  for (int round = 0; round < 40; ++round) {
    array = bytes(std::realloc(array, size += step));
    EXPECT(round == 0 || array[size - step - 1] == round);
    array[size - 1] = static_cast<char>(round + 1);
  }
  array = bytes(std::realloc(array, size -= size / 8));
  bad_write(array + argument(1) * static_cast<long>(size / 2));
}

void read_into() {
  const auto size = static_cast<std::size_t>(argument(0));
  char* array = make_array(size);
  EXPECT(read(open("/dev/zero", O_RDONLY), array, size + static_cast<std::size_t>(argument(1))) >
         0);
  std::free(array);
}

sigjmp_buf resumed;

/// As a virtual machine does, it recovers from faults of its own, and it sets its handler late.
void with_own_handler() {
  char* array = make_array(mebibyte);
  struct sigaction own {};
  EXPECT(sigaction(SIGSEGV, nullptr, &own) == 0 && own.sa_handler == SIG_DFL);
  own.sa_handler = [](int /*number*/) { siglongjmp(resumed, 1); };
  arguments[0][0] == 's' ? static_cast<void>(signal(SIGSEGV, own.sa_handler))
                         : static_cast<void>(sigaction(SIGSEGV, &own, nullptr));
  struct sigaction found {};
  EXPECT(sigaction(SIGSEGV, nullptr, &found) == 0 && found.sa_handler == own.sa_handler);
  char* const inner = array + 8192 - reinterpret_cast<std::uintptr_t>(array) % 4096;
  EXPECT(mprotect(inner, 4096, PROT_NONE) == 0);
  for (char* closed : {inner, static_cast<char*>(nullptr)}) {
    if (sigsetjmp(resumed, 1) == 0) EXPECT(read_byte(closed) == 99);
  }
  if (sigsetjmp(resumed, 1) == 0) bad_write(array + argument(1));
}

void with_signals_blocked() {
  sigset_t all;
  sigset_t found;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  char* array = make_array(mebibyte);
  EXPECT(sigprocmask(SIG_BLOCK, nullptr, &found) == 0 && sigismember(&found, SIGSEGV) == 1);
  std::thread{[=] { bad_write(array + argument(0)); }}.join();
  EXPECT(raise(SIGSEGV) == 0 && sigpending(&found) == 0 && sigismember(&found, SIGSEGV) == 1);
}

/// Prints whether an array's pages are to be huge.
void print_placement() {
  const auto middle = reinterpret_cast<std::uintptr_t>(make_array(16 * mebibyte)) + 8 * mebibyte;
  std::ifstream maps{"/proc/self/smaps"};
  bool is_within = false;
  for (std::string line; std::getline(maps, line);) {
    char* rest = nullptr;
    const std::uintptr_t begin = std::strtoul(line.c_str(), &rest, 16);
    if (*rest == '-') is_within = middle >= begin && middle < std::strtoul(rest + 1, nullptr, 16);
    if (is_within && line.rfind("VmFlags:", 0) == 0)
      std::puts(line.find(" hg") == std::string::npos ? "ordinary" : "huge");
  }
}

/// COUNT arrays at once, and the program can still map.
void many_arrays() {
  std::vector<char*> arrays(static_cast<std::size_t>(argument(0)));
  for (char*& array : arrays) EXPECT(array = make_array(70000));
  for (int extra = 0; extra < 1000; ++extra)
    EXPECT(mmap(nullptr, 4096, extra % 2, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
  bad_write(arrays.back() + argument(1));
  for (char* array : arrays) std::free(array);
}

/// One place makes arrays of changing sizes as fast as it can. Another still gets its zones.
void churn() {
  for (std::size_t step = 0; step < 30000; ++step) {
    char* zeroed = bytes(std::calloc(70000 + step * 7919 % 70000, 1));
    EXPECT(zeroed[0] == 0 && zeroed[69999] == 0);
    zeroed[0] = zeroed[69999] = 1;
    std::free(zeroed);
  }
  bad_write(make_array(100000) + argument(0));
}

void never_unmap() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  char* array = make_array(40 * mebibyte);
  std::free(opaque(array));
  std::free(make_array(5 * mebibyte));
  unsigned char is_resident = 0;
  EXPECT(mincore(array - reinterpret_cast<std::uintptr_t>(array) % 4096, 1, &is_resident) == 0);
}

/// Advice on a freed array's pages must not reach the next one, where glibc unmaps them.
void advise_and_free() {
  const bool is_fixed = argument(0) != 0;
  if (is_fixed) mallopt(M_MMAP_THRESHOLD, 128 << 10);
  for (int round = 0; round < (is_fixed ? 5 : 1); ++round) {
    char* advised = make_array(mebibyte);
    EXPECT(madvise(advised + 4096 - reinterpret_cast<std::uintptr_t>(advised) % 4096, mebibyte / 2,
                   MADV_WIPEONFORK) == 0);
    std::free(advised);
  }
  for (int round = 0; round < 5; ++round) {
    char* array = make_array(mebibyte);
    *opaque(array + 9000) = 1;
    if (fork() == 0) _exit(read_byte(array + 9000) - 1);
    int status = 1;
    EXPECT(wait(&status) > 0 && status == 0);
    std::free(array);
  }
}

/// The program has used most of vm.max_map_count by itself.
void after_many_mappings() {
  long limit = 0;
  std::ifstream{"/proc/sys/vm/max_map_count"} >> limit;
  for (int made = 0; made < limit - 3000; ++made)
    EXPECT(mmap(nullptr, 4096, made % 2, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
  many_arrays();
}

long resident_mebibytes() {
  long pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages >> pages;
  return pages / 256;
}

void shrink_slowly() {
  std::size_t size = 60 * mebibyte;
  char* array = bytes(std::memset(make_array(size), 1, size));
  while (size > 9 * mebibyte) array = bytes(std::realloc(array, size -= 4000));
  EXPECT(array[size - 1] == 1 && resident_mebibytes() < 30);
}

/// Threads take turns to use some arrays, and then wait.
void idle_threads() {
  std::free(make_array(3 * mebibyte));
  for (int count = 0; count < 40; ++count) {
    std::atomic<bool> is_done{false};
    std::thread{[&] {
      char* arrays[4];
      for (char*& array : arrays)
        array = bytes(std::memset(make_array(2 * mebibyte), 1, 2 * mebibyte));
      for (char* array : arrays) std::free(opaque(array));
      is_done = true;
      pause();
    }}.detach();
    while (!is_done) std::this_thread::yield();
  }
  EXPECT(resident_mebibytes() < 130);
}

/// ALIGNMENT: one place makes the same array again and again.
void aligned_again() {
  for (int round = 0; round < 30; ++round) {
    char* array = bytes(aligned_alloc(static_cast<std::size_t>(argument(0)), 16 * mebibyte));
    bad_write(array + (round == 29 ? 17 : 1) * mebibyte);
    std::free(array);
  }
}

void grow_in_place() {
  bad_write(bytes(std::realloc(make_array(16 * mebibyte), 21 * mebibyte)) + 41 * mebibyte);
}

void in_masked_handler() {
  struct sigaction own {};
  own.sa_handler = [](int /*number*/) { bad_write(make_array(mebibyte) + argument(0)); };
  sigfillset(&own.sa_mask);
  struct sigaction found {};
  EXPECT(sigaction(SIGALRM, &own, nullptr) == 0 && sigaction(SIGALRM, nullptr, &found) == 0);
  EXPECT(sigismember(&found.sa_mask, SIGSEGV) == 1 && raise(SIGALRM) == 0);
}

}  // namespace

int main(int argc, char** argv) {
  return play(argc, argv,
              {{"write", [] { touch(true); }},
               {"read", [] { touch(false); }},
               {"fill", [] { fill_with(1.5); }},
               {"fill-negative-zero", [] { fill_with(-0.0); }},
               {"leave-slab", leave_slab},
               {"grow", grow},
               {"read-into", read_into},
               {"own-handler", with_own_handler},
               {"blocked", with_signals_blocked},
               {"placement", print_placement},
               {"many", many_arrays},
               {"churn", churn},
               {"advise-and-free", advise_and_free},
               {"after-many-mappings", after_many_mappings},
               {"shrink-slowly", shrink_slowly},
               {"idle-threads", idle_threads},
               {"aligned-again", aligned_again},
               {"grow-in-place", grow_in_place},
               {"masked-handler", in_masked_handler},
               {"never-unmap", never_unmap}});
}
// NOLINTEND(clang-analyzer-*)
