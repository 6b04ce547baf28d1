// A loaded ELF object, read from its own tables. `dlsym` would allocate, would wait for the
// loader, and would answer for the global scope in place of the object.
#pragma once

#include <elf.h>
#include <link.h>

#include "text.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

using elf_segment = ElfW(Phdr);
using elf_symbol = ElfW(Sym);
using elf_tag = ElfW(Dyn);

[[gnu::weak, gnu::visibility("default")]] unsigned long weak_getauxval(unsigned long type) __asm__(
    "getauxval");

/// An item of the auxiliary vector, or 0. glibc has `getauxval` from 2.16 on.
inline address auxiliary_value(address type) {
  if (&weak_getauxval != nullptr) return weak_getauxval(type);
  const file source{"/proc/self/auxv"};
  for (address item[2] = {}; source.read(item, sizeof item) > 0;) {
    if (item[0] == type) return item[1];
  }
  return 0;
}

HOOKCHECK_DETAIL_PLAIN_END
HOOKCHECK_DETAIL_BEGIN

/// A symbol name with its GNU hash, which is worked out at compile time.
struct symbol_name {
  constexpr symbol_name(const char* name) : spelling(name) {  // NOLINT(google-explicit-constructor)
    for (; *name != 0; ++name) hash = hash * 33 + static_cast<unsigned char>(*name);
  }
  const char* spelling;
  std::uint32_t hash = 5381;
};

/// Pointers into an object's memory: valid only while the object cannot be unloaded.
struct elf_image {
  address bias = 0;
  const elf_segment* segments = nullptr;
  std::size_t segment_count = 0;
  const elf_tag* tags = nullptr;
  const elf_symbol* symbols = nullptr;
  const char* strings = nullptr;
  const std::uint32_t* gnu_hash = nullptr;
  const Elf_Symndx* sysv_hash = nullptr;
  const std::uint16_t* versions = nullptr;
};

inline address tag_value(const elf_image& image, long wanted) {
  for (const elf_tag* tag = image.tags; tag != nullptr && tag->d_tag != DT_NULL; ++tag) {
    if (tag->d_tag == wanted) return tag->d_un.d_val;
  }
  return 0;
}

/// The loadable segment that holds `where`, or null.
inline const elf_segment* segment_at(const elf_image& image, address where) {
  for (std::size_t index = 0; index < image.segment_count; ++index) {
    const elf_segment& segment = image.segments[index];
    if (segment.p_type == PT_LOAD && where - (image.bias + segment.p_vaddr) < segment.p_memsz) {
      return &segment;
    }
  }
  return nullptr;
}

HOOKCHECK_DETAIL_END
HOOKCHECK_DETAIL_PLAIN_BEGIN

inline const elf_segment* segment_of_type(const elf_image& image, unsigned type) {
  for (std::size_t index = 0; index < image.segment_count; ++index) {
    if (image.segments[index].p_type == type) return &image.segments[index];
  }
  return nullptr;
}

/// Whether `where` is in a segment of the object that has the permission `flag`.
inline bool lies_in(const elf_image& image, address where, unsigned flag) {
  const elf_segment* segment = segment_at(image, where);
  return segment != nullptr && (segment->p_flags & flag) != 0;
}

/// The words of the object's variables: those with a first value, and `with_zeroed` the others.
[[gnu::noinline]] inline range<address> variables_of(const elf_image& image, bool with_zeroed) {
  const elf_segment* sealed = segment_of_type(image, PT_GNU_RELRO);
  const address first = sealed == nullptr ? 0 : sealed->p_vaddr + sealed->p_memsz;
  for (const elf_segment& data : range<elf_segment>{image.segments, image.segment_count}) {
    const address begin = ((data.p_vaddr > first ? data.p_vaddr : first) + 7) & ~address{7};
    const address end = data.p_vaddr + (with_zeroed ? data.p_memsz : data.p_filesz);
    if (data.p_type == PT_LOAD && (data.p_flags & PF_W) != 0 && end > begin)
      return {pointer_at<const address>(image.bias + begin), (end - begin) / sizeof(address)};
  }
  return {};
}

/// The table that a tag points to, or 0. glibc adds the load bias to some tags and not to others,
/// and to none where the dynamic section is read-only (the vDSO, RISC-V).
[[gnu::noinline]] inline address table_at(const elf_image& image, long tag) {
  const address value = tag_value(image, tag);
  if (value == 0 || segment_at(image, value) != nullptr) return value;
  return segment_at(image, image.bias + value) != nullptr ? image.bias + value : 0;
}

inline elf_image read_image(const dl_phdr_info& info) {
  elf_image image{info.dlpi_addr, info.dlpi_phdr, info.dlpi_phnum};
  const elf_segment* dynamic = segment_of_type(image, PT_DYNAMIC);
  if (dynamic == nullptr) return image;
  image.tags = pointer_at<const elf_tag>(image.bias + dynamic->p_vaddr);
  image.strings = pointer_at<const char>(table_at(image, DT_STRTAB));
  if (image.strings == nullptr) return image;
  image.symbols = pointer_at<const elf_symbol>(table_at(image, DT_SYMTAB));
  image.gnu_hash = pointer_at<const std::uint32_t>(table_at(image, DT_GNU_HASH));
  image.sysv_hash = pointer_at<const Elf_Symndx>(table_at(image, DT_HASH));
  image.versions = pointer_at<const std::uint16_t>(table_at(image, DT_VERSYM));
  return image;
}

inline text soname(const elf_image& image) {
  const address offset = tag_value(image, DT_SONAME);
  return offset == 0 || image.strings == nullptr ? "" : image.strings + offset;
}

/// The version that a symbol is defined with or asks for ("GLIBC_2.2.5"); null if it has none.
inline const char* version_of(const elf_image& image, const elf_symbol& symbol) {
  const unsigned index =
      image.versions == nullptr ? 0U : image.versions[&symbol - image.symbols] & 0x7fffU;
  if (index <= VER_NDX_GLOBAL) return nullptr;
  for (address at = table_at(image, DT_VERDEF); at != 0;) {
    const auto& given = *pointer_at<const ElfW(Verdef)>(at);
    if (given.vd_ndx == index) {
      return image.strings + pointer_at<const ElfW(Verdaux)>(at + given.vd_aux)->vda_name;
    }
    at = given.vd_next == 0 ? 0 : at + given.vd_next;
  }
  for (address at = table_at(image, DT_VERNEED); at != 0;) {
    const auto& library = *pointer_at<const ElfW(Verneed)>(at);
    address next = at + library.vn_aux;
    for (unsigned count = 0; count < library.vn_cnt; ++count) {
      const auto& needed = *pointer_at<const ElfW(Vernaux)>(next);
      if ((needed.vna_other & 0x7fffU) == index) return image.strings + needed.vna_name;
      next += needed.vna_next;
    }
    at = library.vn_next == 0 ? 0 : at + library.vn_next;
  }
  return nullptr;
}

/// As in the loader, a definition without a version satisfies a request for any version, and a
/// request without one (an empty `version`) takes a default version or the oldest.
inline bool defines_as(const elf_image& image, std::size_t index, const char* name,
                       const char* version) {
  const elf_symbol& symbol = image.symbols[index];
  if (symbol.st_shndx == SHN_UNDEF || std::strcmp(image.strings + symbol.st_name, name) != 0) {
    return false;
  }
  if (version != nullptr && version[0] == 0) {
    const unsigned mark = image.versions == nullptr ? 0U : image.versions[index];
    return (mark & 0x8000) == 0 || (mark & 0x7fff) <= 2;
  }
  const char* given = version == nullptr ? nullptr : version_of(image, symbol);
  return given == nullptr || std::strcmp(given, version) == 0;
}

inline std::uint32_t sysv_hash_of(const char* name) {
  std::uint32_t hash = 0;
  for (; *name != 0; ++name) {
    hash = (hash << 4) + static_cast<unsigned char>(*name);
    hash = (hash ^ ((hash & 0xf0000000) >> 24)) & 0x0fffffff;
  }
  return hash;
}

HOOKCHECK_DETAIL_PLAIN_END
HOOKCHECK_DETAIL_BEGIN

/// An object's GNU hash table. Its filter and its hashes are small and dense, so they answer most
/// questions without a look at a symbol or a name.
class gnu_hash_table {
 public:
  explicit gnu_hash_table(const elf_image& image) {
    const std::uint32_t* table = image.gnu_hash;
    if (table == nullptr || table[0] == 0 || table[2] == 0) return;
    bucket_count_ = table[0];
    filter_mask_ = table[2] - 1;
    shift_ = table[3];
    filter_ = pointer_at<const address>(address_of(table + 4));
    buckets_ = pointer_at<const std::uint32_t>(address_of(filter_ + table[2]));
    // An empty table gives any number as its first symbol.
    if (bucket_count_ > 1 || buckets_[0] != 0) first_ = table[1];
  }

  /// False only if the object certainly defines no name with that hash.
  bool may_define(std::uint32_t hash) const {
    constexpr unsigned bits = 8 * sizeof(address);
    if (filter_ == nullptr) return true;
    const address word = filter_[(hash / bits) & filter_mask_];
    return ((word >> (hash % bits)) & (word >> ((hash >> shift_) % bits)) & 1) != 0;
  }

  /// 0 if no symbol has a hash like that.
  std::uint32_t start_of_chain(std::uint32_t hash) const {
    return filter_ == nullptr || !may_define(hash) ? 0 : buckets_[hash % bucket_count_];
  }

  /// Whether a symbol has that very hash, less its lowest bit.
  bool has_hash(std::uint32_t hash) const {
    for (std::uint32_t index = start_of_chain(hash); index != 0; ++index) {
      if ((hash_of(index) | 1) == (hash | 1)) return true;
      if ((hash_of(index) & 1) != 0) break;
    }
    return false;
  }

  void prefetch_filter() const {
    prefetch(address_of(filter_), (filter_mask_ < 512 ? filter_mask_ + 1 : 0) * sizeof(address));
  }

  bool has_hash_of(std::size_t index) const { return index >= first_; }

  /// Its lowest bit says instead whether the chain ends there.
  std::uint32_t hash_of(std::size_t index) const {
    return buckets_[bucket_count_ + index - first_];
  }

 private:
  const address* filter_ = nullptr;
  const std::uint32_t* buckets_ = nullptr;
  std::uint32_t bucket_count_ = 0, filter_mask_ = 0, shift_ = 0;
  std::uint32_t first_ = ~std::uint32_t{0};
};

/// The object's own definition of `name`, or null. A null `version` takes any.
[[gnu::noinline]] inline const elf_symbol* find_symbol(const elf_image& image, symbol_name name,
                                                       const char* version = nullptr) {
  if (image.symbols == nullptr) return nullptr;
  if (image.gnu_hash != nullptr) {
    const gnu_hash_table table{image};
    for (std::uint32_t index = table.start_of_chain(name.hash); index != 0; ++index) {
      const std::uint32_t link = table.hash_of(index);
      if ((link | 1) == (name.hash | 1) && defines_as(image, index, name.spelling, version)) {
        return image.symbols + index;
      }
      if ((link & 1) != 0) break;
    }
  } else if (image.sysv_hash != nullptr && image.sysv_hash[0] != 0) {
    const Elf_Symndx* buckets = image.sysv_hash + 2;
    const Elf_Symndx* links = buckets + image.sysv_hash[0];
    for (Elf_Symndx index = buckets[sysv_hash_of(name.spelling) % image.sysv_hash[0]]; index != 0;
         index = links[index]) {
      if (defines_as(image, index, name.spelling, version)) return image.symbols + index;
    }
  }
  return nullptr;
}

HOOKCHECK_DETAIL_END
HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Where a symbol that the object defines is. For an IFUNC that is what its resolver says, which
/// may only be asked once the object is relocated.
inline address address_in(const elf_image& image, const elf_symbol& symbol) {
  const address where = image.bias + symbol.st_value;
  if ((symbol.st_info & 0xf) != STT_GNU_IFUNC) return where;
  // On some CPUs the loader tells a resolver the hardware's capabilities.
  return pointer_at<address(address, address)>(where)(auxiliary_value(AT_HWCAP), 0);
}

/// Where the object's own definition of `name` is, or 0.
[[gnu::noinline]] inline address find_address(const elf_image& image, const char* name) {
  const elf_symbol* symbol = find_symbol(image, name);
  return symbol == nullptr ? 0 : address_in(image, *symbol);
}

inline bool defines(const elf_image& image, symbol_name name) {
  return find_symbol(image, name) != nullptr;
}

HOOKCHECK_DETAIL_PLAIN_END
HOOKCHECK_DETAIL_BEGIN

/// The first place where `needle` stands in the object's data, with all that follows it in that
/// segment; empty if it is not within the first `budget` bytes of any. It does without `memmem`,
/// whose range a sanitizer would check against the red zones between constants.
__attribute__((noinline, no_sanitize_address, no_sanitize_thread)) inline text find_constant(
    const elf_image& image, text needle, std::size_t budget) {
  const char* const wanted = needle.data();
  const std::size_t length = needle.size();
  for (std::size_t index = image.segment_count; index-- > 0;) {
    const elf_segment& segment = image.segments[index];
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_R) == 0) continue;
    const char* begin = pointer_at<const char>(image.bias + segment.p_vaddr);
    const std::size_t size = segment.p_filesz < budget ? segment.p_filesz : budget;
    for (std::size_t at = 0; at + length <= size; ++at) {
      if (begin + at == image.strings) at += tag_value(image, DT_STRSZ);  // symbols' names
      if (at + length > size) break;
      std::size_t matched = 0;
      while (matched < length && begin[at + matched] == wanted[matched]) ++matched;
      if (matched == length) return {begin + at, segment.p_filesz - at};
    }
  }
  return {};
}

HOOKCHECK_DETAIL_END
