// Correct programs that do unusual things. They are built without the guard.
#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "scenario.hpp"

extern "C" {
[[gnu::weak]] void free_sized(void*, std::size_t);
[[gnu::weak]] void free_aligned_sized(void*, std::size_t, std::size_t);
[[gnu::weak]] void sdallocx(void*, std::size_t, int);
void* __libc_memalign(std::size_t, std::size_t);
void __libc_free(void*);
}

// NOLINTBEGIN(clang-analyzer-*): it does not know who else frees
namespace {

using namespace scenarios;

constexpr int rounds = 300;  // more than a quarantine holds

template <class Function>
Function* named(const char* name, void* library = RTLD_DEFAULT) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

char* filled(void* block, std::size_t size) {
  EXPECT(block != nullptr);
  return bytes(std::memset(block, 'x', size));
}

void whole_family() {
  for (int round = 0; round < rounds; ++round) {
    const std::size_t size = round % 2 == 0 ? 48 : 9000;
    void* aligned = nullptr;
    EXPECT(posix_memalign(&aligned, 64, size) == 0 && is_aligned(aligned, 64));
    char* grown = bytes(realloc(filled(malloc(16), 16), size));
    char* zeroed = bytes(calloc(2, size));
    EXPECT(grown[15] == 'x' && zeroed[2 * size - 1] == 0);
    for (void* block : {aligned, static_cast<void*>(grown), static_cast<void*>(zeroed),
                        memalign(128, size), valloc(size)})
      free(filled(block, size));
  }
}

/// The plugin is the first argument, and `deep` may follow.
void* open_plugin() {
  void* plugin = dlopen(arguments[0], RTLD_LAZY | (arguments[1] != nullptr ? RTLD_DEEPBIND : 0));
  EXPECT(plugin != nullptr);
  return plugin;
}

void exchange_blocks() {
  void* plugin = open_plugin();
  for (int round = 0; round < rounds; ++round) {
    named<void(void*)>("take", plugin)(strdup("from libc"));
    char* grown = named<char*(void*)>("grow", plugin)(strdup("kept"));
    EXPECT(std::strcmp(grown, "kept") == 0);
    free(grown);
    free(named<char*(void*)>("grow", plugin)(nullptr));
  }
}

void exchange_objects() {
  void* plugin = open_plugin();
  for (int round = 0; round < rounds; ++round) {
    delete named<long*()>("make_one", plugin)();
    delete[] named<long*()>("make_many", plugin)();
    named<void(long*)>("take_one", plugin)(new long);
    named<void(long*)>("take_many", plugin)(new long[9]);
  }
}

void outlive_plugin() {
  void* plugin = open_plugin();
  const long* made = named<long*()>("make_one", plugin)();
  dlclose(plugin);
  delete made;
}

void free_own_new() {
  open_plugin();
  free(opaque(new long));
}

void free_twice_in_plugin() {
  const auto take = named<void(void*)>("take", open_plugin());
  void* block = malloc(24);
  take(block);
  take(block);
}

void delete_own_malloc() {
  open_plugin();
  delete static_cast<long*>(opaque(malloc(sizeof(long))));
}

/// Prints each name that is there, since its presence must not change either.
void other_names() {
  for (const char* name :
       {"__libc_free", "dallocx", "tc_free", "scalable_free", "mi_free", "mi_free_size"}) {
    const auto release = named<void(void*, std::size_t)>(name);
    // Only what belongs to the allocator behind `malloc` can take its blocks.
    if (release == nullptr || (name[0] == '_' && &sdallocx != nullptr)) continue;
    for (int round = 0; round < rounds; ++round)
      release(filled(malloc(40), 40), name[0] == 'm' ? 40 : 0);
    std::puts(name);
  }
  for (const char* name :
       {"rallocx", "tc_realloc", "scalable_realloc", "mi_realloc", "mi_realloc_aligned"}) {
    const auto resize = named<char*(void*, std::size_t, std::size_t)>(name);
    for (int round = 0; resize != nullptr && round < rounds; ++round) {
      char* moved = resize(filled(malloc(40), 40), 5000, name[0] == 'm' ? 64 : 0);
      EXPECT(moved != nullptr && moved[39] == 'x');
      free(filled(moved, 5000));
    }
    if (resize != nullptr) std::puts(name);
  }
  for (const char* name : {"sallocx", "tc_malloc_size", "mi_usable_size"}) {
    const auto measure = named<std::size_t(void*, int)>(name);
    void* block = malloc(40);
    EXPECT(measure == nullptr || measure(block, 0) >= 40);
    free(measure == nullptr ? block : filled(block, measure(block, 0)));
  }
  for (int round = 0; round < rounds; ++round) {
    if (&sdallocx != nullptr) sdallocx(filled(malloc(40), 40), 40, 0);
    if (&sdallocx == nullptr) __libc_free(filled(__libc_memalign(64, 40), 40));
  }
  std::printf("%d %d\n", &sdallocx != nullptr, &free_sized != nullptr);
}

void sized_frees() {
  EXPECT(&free_sized != nullptr && &free_aligned_sized != nullptr);
  for (std::size_t size = 64; size < 20000; size += 64) {
    free_sized(filled(malloc(size), size), size);
    free_aligned_sized(filled(memalign(64, size), size), 64, size);
  }
}

void print_answer(void* block) {
  std::printf("%d %d\n", block != nullptr, block == nullptr ? errno : 0);
  free(block);
  errno = 0;
}

void open_questions() {
  errno = 0;
  for (const std::size_t alignment : {1U, 24U, 64U}) {
    print_answer(opaque(aligned_alloc(opaque(alignment), 48)));
    print_answer(opaque(memalign(opaque(alignment), 48)));
    void* block = nullptr;
    const int failure = posix_memalign(&block, opaque(alignment), opaque(SIZE_MAX / 2));
    std::printf("%d %d\n", failure, *opaque(&errno));
    errno = 0;
  }
  print_answer(opaque(realloc(opaque(malloc(8)), 0)));
}

constexpr std::size_t large = std::size_t{4} << 20;

void closed_pages() {
  const auto page = static_cast<std::size_t>(getpagesize());
  // Each is larger than the last, so that glibc maps it apart and never uses its pages again.
  for (std::size_t round = 0; round < 3; ++round) {
    const std::size_t size = large << round;
    char* stack = bytes(valloc(size));
    const std::size_t closed[] = {0, size / 2, size - page};
    EXPECT(mprotect(stack + closed[round], page, PROT_NONE) == 0);
    free(stack);
  }
  // The kernel rounds the length up, past the end of the block.
  for (const int protection : {PROT_NONE, PROT_READ}) {
    const std::size_t size = 16 * large + 1000;
    void* code = valloc(size);
    EXPECT(mprotect(code, size, protection) == 0 && mprotect(valloc(size), size, protection) == 0);
    free(code);
  }
}

void pages_kept_from_children() {
  void* buffer = valloc(large);
  EXPECT(madvise(buffer, large, MADV_DONTFORK) == 0);
  free(buffer);
  if (fork() == 0) {
    char* mapped =
        filled(mmap(nullptr, large / 2, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
               large / 2);
    for (int round = 0; round < 20; ++round) free(opaque(malloc(large)));
    _exit(read_byte(mapped) == 'x' ? 0 : 1);
  }
  int status = -1;
  EXPECT(wait(&status) > 0 && status == 0);
}

}  // namespace

int main(int argc, char** argv) {
  return play(argc, argv,
              {{"whole-family", whole_family},
               {"exchange-blocks", exchange_blocks},
               {"exchange-objects", exchange_objects},
               {"outlive-plugin", outlive_plugin},
               {"other-names", other_names},
               {"sized-frees", sized_frees},
               {"open-questions", open_questions},
               {"closed-pages", closed_pages},
               {"pages-kept-from-children", pages_kept_from_children},
               // These are bugs, which must still be seen.
               {"free-twice-in-plugin", free_twice_in_plugin},
               {"free-own-new", free_own_new},
               {"delete-own-malloc", delete_own_malloc},
               {"overflow", [] { free(filled(malloc(opaque(24U)), opaque(25U))); }},
               {"wrong-size", [] { free_sized(malloc(24), 48); }}});
}
// NOLINTEND(clang-analyzer-*)
