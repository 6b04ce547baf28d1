// What `run` and `mpi` need to know of a file before the loader gets it.
#pragma once

#include <elf.h>
#include <link.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <hookcheck/detail/sys/elf.hpp>
#include <set>
#include <string>
#include <vector>

/// The file of a program or a library, if that is ELF of our own word size.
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
    const ElfW(Phdr)* dynamic = find(PT_DYNAMIC);
    ElfW(Dyn) tag{};
    for (std::uint64_t at = 0; dynamic != nullptr && at < dynamic->p_filesz &&
                               read(dynamic->p_offset + at, tag) && tag.d_tag != DT_NULL;
         at += sizeof tag)
      tags_.push_back(tag);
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
    std::vector<std::string> libraries;
    for (const ElfW(Dyn) & tag : tags_) {
      if (tag.d_tag == DT_NEEDED) libraries.push_back(string_at(tag.d_un.d_val));
    }
    return libraries;
  }

  /// Empty if it has none.
  std::string soname() { return value_of(DT_SONAME) == 0 ? "" : string_at(value_of(DT_SONAME)); }

  bool defines(hookcheck::detail::symbol_name name) {
    return value_of(DT_GNU_HASH) != 0 ? is_in_gnu_table(name) : is_in_sysv_table(name.spelling);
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

  std::uint64_t value_of(long wanted) const {
    for (const ElfW(Dyn) & tag : tags_) {
      if (tag.d_tag == wanted) return tag.d_un.d_val;
    }
    return 0;
  }

  std::string string_at(std::uint64_t offset) {
    std::array<char, 256> letters{};
    read(offset_of(value_of(DT_STRTAB)) + offset, letters);
    return {letters.data(), strnlen(letters.data(), letters.size())};
  }

  bool is_definition(std::uint64_t index, const char* name) {
    ElfW(Sym) symbol{};
    return read(offset_of(value_of(DT_SYMTAB)) + index * sizeof symbol, symbol) &&
           symbol.st_shndx != SHN_UNDEF && string_at(symbol.st_name) == name;
  }

  bool is_in_gnu_table(hookcheck::detail::symbol_name name) {
    struct {
      std::uint32_t bucket_count, first, filter_size, shift;
    } head{};
    const std::uint64_t table = offset_of(value_of(DT_GNU_HASH));
    if (!read(table, head) || head.bucket_count == 0) return false;
    const std::uint64_t buckets = table + sizeof head + head.filter_size * sizeof(ElfW(Addr));
    const auto word = [&](std::uint64_t at, std::uint32_t& into) {
      return read(buckets + at * sizeof into, into);
    };
    std::uint32_t index = 0;
    if (!word(name.hash % head.bucket_count, index) || index == 0) return false;
    for (std::uint32_t link = 0;
         (link & 1) == 0 && word(head.bucket_count + index - head.first, link); ++index) {
      if ((link | 1) == (name.hash | 1) && is_definition(index, name.spelling)) return true;
    }
    return false;
  }

  bool is_in_sysv_table(const char* name) {
    const std::uint64_t table = offset_of(value_of(DT_HASH));
    const auto word = [&](std::uint64_t at) {
      Elf_Symndx value = 0;
      return read(table + at * sizeof value, value) ? value : 0;
    };
    const std::uint64_t bucket_count = table == 0 ? 0 : word(0);
    if (bucket_count == 0) return false;
    std::set<Elf_Symndx> seen;  // a damaged chain may be a circle
    for (Elf_Symndx index = word(2 + hookcheck::detail::sysv_hash_of(name) % bucket_count);
         index != 0 && seen.insert(index).second; index = word(2 + bucket_count + index)) {
      if (is_definition(index, name)) return true;
    }
    return false;
  }

  std::ifstream in_;
  std::vector<ElfW(Phdr)> segments_;
  std::vector<ElfW(Dyn)> tags_;
};
