// The file behind an address.
#pragma once

#include "mappings.hpp"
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
  memory_map map{memory};
  const mapping* around = map.at(where);
  if (around == nullptr || around->path.empty()) return {};
  mapped_file it{copy(memory, around->path), around->offset + where - around->begin, 0, false};
  measure(it, around->inode, memory);
  return it;
}

HOOKCHECK_DETAIL_COLD_END
