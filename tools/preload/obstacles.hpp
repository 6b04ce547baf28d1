// What keeps `hookcheck run` out of a program, and saying so. The command asks before it becomes
// the program, and its library before each further `exec`. None of it takes heap.
#pragma once

#include <sys/xattr.h>

#include <hookcheck/detail/incident/delivery.hpp>
#include <hookcheck/detail/render/json.hpp>

HOOKCHECK_DETAIL_COLD_BEGIN

struct obstacle {
  text reason;           ///< empty if nothing shows one
  bool dies_of_preload;  ///< its loader would take our libraries, and fail on them
  bool has_other_word_size;
};

inline obstacle obstacle_in_elf(const file& program, text path) {
  ElfW(Ehdr) header{};
  if (!program.read_at(0, &header, sizeof header) ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    return {};
  if (header.e_ident[EI_CLASS] != (sizeof(void*) == 8 ? ELFCLASS64 : ELFCLASS32))
    return {"it is built for another word size", false, true};
  for (unsigned index = 0; index < header.e_phnum; ++index) {
    elf_segment segment{};
    if (!program.read_at(header.e_phoff + index * sizeof segment, &segment, sizeof segment))
      return {};
    if (segment.p_type != PT_INTERP) continue;
    char loader[256] = {};
    program.read_at(segment.p_offset, loader, sizeof loader - 1);
    if (!starts_with(file_name(loader), "ld-musl")) return {};
    return {"it is built for musl, and not for glibc", true, false};
  }
  // The loader itself has no interpreter either. Nor has an emulator, whose guest does get in,
  // or our own starter, which hands the preloads on.
  const text name = file_name(path);
  const bool loads_another = (starts_with(name, "ld") && contains(name, ".so")) ||
                             starts_with(name, "qemu-") || same(name, "hookcheck") ||
                             same(after(name, name.size() - text{"-linux"}.size()), "-linux");
  return {header.e_phnum == 0 || loads_another ? "" : "it is statically linked", false, false};
}

/// Of a script, in the program that its first line names.
inline obstacle obstacle_in_file(const char* path, bool may_be_script = true) {
  struct stat64 facts {};
  if (::stat64(path, &facts) != 0 || !S_ISREG(facts.st_mode)) return {};
  const file program{path};
  char line[256] = {};
  program.read(line, sizeof line - 1);
  if (may_be_script && starts_with(line, "#!")) {
    char* interpreter = line + 2 + std::strspn(line + 2, " \t");
    interpreter[std::strcspn(interpreter, " \t\n")] = 0;
    return obstacle_in_file(interpreter, false);
  }
  text reason;
  if ((facts.st_mode & S_ISUID) != 0 && facts.st_uid != ::getuid()) {
    reason = "it is set-uid";
  } else if ((facts.st_mode & S_ISGID) != 0 && facts.st_gid != ::getgid()) {
    reason = "it is set-gid";
  } else if (::getuid() != 0 && ::getxattr(path, "security.capability", nullptr, 0) > 0) {
    reason = "it has file capabilities";
  }
  return reason.empty() ? obstacle_in_elf(program, path) : obstacle{reason, false, false};
}

inline bool starts_container(text name, char* const* arguments) {
  if (lists("shifter ch-run", name)) return true;
  if (!lists("apptainer singularity docker podman podman-hpc enroot sarus", name)) return false;
  for (; arguments != nullptr && *arguments != nullptr; ++arguments) {
    if (lists("run exec shell start", *arguments)) return true;
  }
  return false;
}

inline obstacle find_obstacle(const char* path, char* const* arguments) {
  if (!starts_container(file_name(path), arguments)) return obstacle_in_file(path);
  return {"it starts the program in a container; put `hookcheck run` inside that", false, false};
}

/// The line goes to the user of `run`, and not into output that a script captures. The output that
/// was asked for gets it too, or `show` would take the lack of a report for health.
inline void admit_unchecked(arena& memory, const options& asked, text failure, text reason,
                            text outcome) {
  const text words = printable(memory, format(memory, "{}: {}; {}", {failure, reason, outcome}));
  const text line = format(memory, "hookcheck: {}\n", {words});
  auto* to = static_cast<destination*>(memory.allocate(sizeof(destination)));
  if (to == nullptr) return;
  keep_output(*to, memory, asked);
  result report{};
  report.host = read_host(memory);
  report.host.rank = launcher_rank();
  report.unchecked.push(memory, {failure, reason});
  const bool is_saved = save_report(memory, *to, asked.json ? render_json(memory, report) : line);
  if (is_saved && !asked.json && is_output_the_error_stream(memory, *to)) return;
  if (run_error_stream().empty()) write_error(line);
  write_to_run_error(line);
}

inline void admit_obstacle(arena& memory, const options& asked, text program, text reason) {
  admit_unchecked(memory, asked, format(memory, "cannot get into {}", {program}), reason,
                  "it runs unchecked");
}

HOOKCHECK_DETAIL_COLD_END
