// Whether code in memory still is what its file says.
#pragma once

#include "elf.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The kernel knows which pages of a file mapping were written to. Asking it spares a healthy
/// process from opening its libraries, which on a cluster are on a shared file system.
class page_history {
 public:
  bool available() const { return pages_.is_open(); }

  /// False only if the page of `where` is known to be the file's own.
  bool may_be_rewritten(address where) {
    const address page = where / page_size();
    if (page != last_page_) {
      // Documentation/admin-guide/mm/pagemap.rst: bit 63 present, 62 swapped, 61 file page.
      std::uint64_t state = 0;
      last_answer_ = !pages_.read_at(page * sizeof state, &state, sizeof state) ||
                     ((state >> 62) != 0 && ((state >> 61) & 1) == 0);
      last_page_ = page;
    }
    return last_answer_;
  }

 private:
  file pages_{"/proc/self/pagemap"};
  address last_page_ = 0;
  bool last_answer_ = true;
};

/// Whether `source` has the program headers and notes, among them the build id, of `image`.
inline bool is_file_of(const file& source, const elf_image& image) {
  ElfW(Ehdr) header{};
  if (!source.read_at(0, &header, sizeof header) || header.e_phnum != image.segment_count) {
    return false;
  }
  for (std::size_t index = 0; index < image.segment_count; ++index) {
    const elf_segment& segment = image.segments[index];
    unsigned char stored[128];
    if (!source.read_at(header.e_phoff + index * sizeof segment, stored, sizeof segment) ||
        std::memcmp(stored, &segment, sizeof segment) != 0) {
      return false;
    }
    const address notes = image.bias + segment.p_vaddr;
    if (segment.p_type != PT_NOTE || segment_at(image, notes) == nullptr) continue;
    const std::size_t size = segment.p_filesz < sizeof stored ? segment.p_filesz : sizeof stored;
    if (!source.read_at(segment.p_offset, stored, size) ||
        std::memcmp(stored, pointer_at<const void>(notes), size) != 0) {
      return false;
    }
  }
  return true;
}

/// Reads the bytes that `where` had when it was loaded. False if the file is gone or replaced.
inline bool read_original(const elf_image& image, const char* path, address where, void* into,
                          std::size_t size) {
  const elf_segment* segment = segment_at(image, where);
  const file source{path};
  return segment != nullptr && source.is_open() && is_file_of(source, image) &&
         source.read_at(where - image.bias - segment->p_vaddr + segment->p_offset, into, size);
}

HOOKCHECK_DETAIL_PLAIN_END
