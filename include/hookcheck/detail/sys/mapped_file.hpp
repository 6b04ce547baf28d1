// The file behind an address.
#pragma once

#include "streams.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

struct mapped_file {
  text path;  ///< empty if no file is mapped there; it may end in " (deleted)"
  std::uint64_t offset;
  std::uint64_t size;
  bool knows_size;
};

/// A deleted file can still be measured through a descriptor.
inline void measure(mapped_file& it, std::uint64_t inode, arena& memory) {
  for (int descriptor = -1; descriptor < 1024 && !it.knows_size; ++descriptor) {
    if (descriptor >= 0 && identity_of(descriptor).inode != inode) continue;
    const text path = descriptor < 0 ? it.path : format(memory, "/proc/self/fd/{}", {descriptor});
    struct stat64 facts {};
    it.knows_size = (descriptor < 0 || same(read_link(memory, path.data()), it.path)) &&
                    ::stat64(path.data(), &facts) == 0 && facts.st_ino == inode &&
                    S_ISREG(facts.st_mode);
    it.size = static_cast<std::uint64_t>(facts.st_size);
  }
}

inline mapped_file file_mapped_at(arena& memory, address where) {
  for (text rest = read_file(memory, "/proc/self/maps"); !rest.empty();) {
    text line = take_until(rest, "\n");  // "begin-end rwxp offset device inode   path"
    const auto number = [&](unsigned base) {
      text word = take_until(line, "- ");
      return take_number(word, base);
    };
    const std::uint64_t begin = number(16);
    if (where < begin || where >= number(16)) continue;
    take_until(line, " ");
    const std::uint64_t offset = number(16) + where - begin;
    take_until(line, " ");
    const std::uint64_t inode = number(10);
    mapped_file it{copy(memory, after(line, line.find('/'))), offset, 0, false};
    if (!it.path.empty()) measure(it, inode, memory);
    return it;
  }
  return {};
}

HOOKCHECK_DETAIL_COLD_END
