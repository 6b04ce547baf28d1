// Changing the loader's tables in a loaded object.
#pragma once

#include "elf.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// How the loader has left the page of `where`, which lies in a segment of the object.
inline long protection_at(const elf_image& image, address where) {
  if (const elf_segment* relro = segment_of_type(image, PT_GNU_RELRO)) {
    const address begin = image.bias + relro->p_vaddr;
    const address page = where / page_size();
    if (page >= begin / page_size() && page < (begin + relro->p_memsz) / page_size())
      return PROT_READ;
  }
  const unsigned flags = segment_at(image, where)->p_flags;
  return PROT_READ | ((flags & PF_W) != 0 ? PROT_WRITE : 0) | ((flags & PF_X) != 0 ? PROT_EXEC : 0);
}

/// Calls `change()` while the `size` bytes at `where` can be written, unless the kernel refuses.
template <class Change>
void with_writable(const elf_image& image, address where, std::size_t size, Change change) {
  const long protection = protection_at(image, where);
  if ((protection & PROT_WRITE) != 0) return change();
  const address page = where & ~(page_size() - 1);
  if (::syscall(SYS_mprotect, page, where + size - page, protection | PROT_WRITE) != 0) return;
  change();
  ::syscall(SYS_mprotect, page, where + size - page, protection);
}

/// Also in a page that the loader has made read-only.
inline void write_word(const elf_image& image, address cell, address value) {
  with_writable(image, cell, sizeof value, [=] { store(*pointer_at<address>(cell), value); });
}

/// From now on the loader binds `symbol` to the function `target`, which may be in another object.
inline void redefine(const elf_image& image, const elf_symbol& symbol, address target) {
  with_writable(image, address_of(&symbol), sizeof symbol, [&] {
    auto& entry = *pointer_at<elf_symbol>(address_of(&symbol));
    entry.st_info = (entry.st_info & 0xf0) | STT_FUNC;
    entry.st_other &= 3;  // the rest is about the old code, such as its local entry on ppc64
    entry.st_value = target - image.bias;
  });
}

/// The same for each version of the name that has the same code. An old binary asks for an old one.
inline void redefine_all_versions(const elf_image& image, const char* name, address target) {
  const elf_symbol* first = find_symbol(image, name);
  if (first == nullptr) return;
  const address code = first->st_value;
  const gnu_hash_table table{image};
  for (std::uint32_t index = table.start_of_chain(symbol_name{name}.hash); index != 0; ++index) {
    if (image.symbols[index].st_value == code && defines_as(image, index, name, nullptr))
      redefine(image, image.symbols[index], target);
    if ((table.hash_of(index) & 1) != 0) break;
  }
  if (first->st_value == code) redefine(image, *first, target);
}

HOOKCHECK_DETAIL_COLD_END
