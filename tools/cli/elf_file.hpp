// What `run` and `mpi` need to know of a file before the loader gets it.
#pragma once

#include <elf.h>
#include <link.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

/// A program's file, if that is ELF of our own word size.
class elf_file {
 public:
  explicit elf_file(const std::string& path) : in_(path, std::ios::binary) {
    is_elf = read(0, header) && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    is_native =
        is_elf && header.e_ident[EI_CLASS] == (sizeof(void*) == 8 ? ELFCLASS64 : ELFCLASS32);
    ElfW(Phdr) segment{};
    for (unsigned index = 0; is_native && index < header.e_phnum &&
                             read(header.e_phoff + index * sizeof segment, segment);
         ++index)
      segments_.push_back(segment);
  }

  bool is_static() const {
    return !segments_.empty() && segments_.size() == header.e_phnum && find(PT_INTERP) == nullptr;
  }

  /// How long the file must be for the loader to map it.
  std::uint64_t loaded_size() const {
    std::uint64_t size = header.e_phoff + std::uint64_t{header.e_phnum} * sizeof(ElfW(Phdr));
    for (const ElfW(Phdr) & segment : segments_) {
      if (segment.p_offset + segment.p_filesz > size) size = segment.p_offset + segment.p_filesz;
    }
    return size;
  }

  std::vector<std::string> needed() {
    const ElfW(Phdr)* dynamic = find(PT_DYNAMIC);
    std::vector<std::uint64_t> names;
    std::uint64_t strings = 0;
    ElfW(Dyn) tag{};
    for (std::uint64_t at = 0; dynamic != nullptr && at < dynamic->p_filesz &&
                               read(dynamic->p_offset + at, tag) && tag.d_tag != DT_NULL;
         at += sizeof tag) {
      if (tag.d_tag == DT_NEEDED) names.push_back(tag.d_un.d_val);
      if (tag.d_tag == DT_STRTAB) strings = offset_of(tag.d_un.d_val);
    }
    std::vector<std::string> libraries;
    for (const std::uint64_t name : names) {
      std::array<char, 256> letters{};
      read(strings + name, letters);
      libraries.emplace_back(letters.data(), strnlen(letters.data(), letters.size()));
    }
    return libraries;
  }

  ElfW(Ehdr) header{};
  bool is_elf;
  bool is_native;

 private:
  template <class T>
  bool read(std::uint64_t offset, T& into) {
    in_.clear();
    return static_cast<bool>(in_.seekg(static_cast<std::streamoff>(offset))
                                 .read(reinterpret_cast<char*>(&into), sizeof into));
  }

  const ElfW(Phdr) * find(unsigned type) const {
    for (const ElfW(Phdr) & segment : segments_) {
      if (segment.p_type == type) return &segment;
    }
    return nullptr;
  }

  std::uint64_t offset_of(std::uint64_t address) const {
    for (const ElfW(Phdr) & segment : segments_) {
      if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
        return address - segment.p_vaddr + segment.p_offset;
    }
    return 0;
  }

  std::ifstream in_;
  std::vector<ElfW(Phdr)> segments_;
};
