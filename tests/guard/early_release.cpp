// Steps for tests/subject that stand in for releases 0.1 and 0.2. Those find a state by a note
// named "hookcheck" of type 1 or 2, and write into it.
#include <link.h>
#include <sys/mman.h>

#include <cstring>

extern "C" {

[[gnu::used, gnu::visibility("hidden")]] void* early_state = nullptr;

__asm__(
    ".pushsection .note.hookcheck,\"a\",%note\n"
    ".irp type, 1, 2\n"
    ".balign 4\n"
    ".long 10, 4, \\type\n"
    ".asciz \"hookcheck\"\n"
    ".balign 4\n"
    ".long early_state - .\n"
    ".endr\n"
    ".popsection");

/// A copy that joined this state would fault at its first look.
int early_makes_state() {
  early_state = mmap(nullptr, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return early_state == MAP_FAILED ? 1 : 0;
}

int early_finds_only_its_own() {
  int found = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* count) {
        for (int index = 0; index < info->dlpi_phnum; ++index) {
          const ElfW(Phdr)& segment = info->dlpi_phdr[index];
          if (segment.p_type != PT_NOTE) continue;
          const auto* notes = reinterpret_cast<const char*>(info->dlpi_addr + segment.p_vaddr);
          for (std::size_t at = 0; at + sizeof(ElfW(Nhdr)) + 10 <= segment.p_memsz; at += 4) {
            const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(notes + at);
            if (std::memcmp(note + 1, "hookcheck", 10) == 0 && note->n_type <= 2)
              ++*static_cast<int*>(count);
          }
        }
        return 0;
      },
      &found);
  return found == 2 ? 0 : 1;
}
}
