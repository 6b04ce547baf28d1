// What kind of pages lie at an address.
#pragma once

#include "text.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

enum class page_kind : unsigned char {
  unknown,
  ordinary,
  huge,      ///< ordinary, with `MADV_HUGEPAGE`
  not_huge,  ///< ordinary, with `MADV_NOHUGEPAGE`
  special,   ///< shared, locked, of a file or of hugetlbfs, or bound to some memory nodes
};

/// From the flags of a mapping in `/proc/self/smaps`.
inline page_kind kind_by_flags(text flags) {
  for (const text flag : {" ht", " sh", " lo"}) {
    if (contains(flags, flag)) return page_kind::special;
  }
  return contains(flags, " hg")   ? page_kind::huge
         : contains(flags, " nh") ? page_kind::not_huge
                                  : page_kind::ordinary;
}

/// Follows the lines of `/proc/self/smaps`, until it knows the kind of page at `where`.
struct smaps_reader {
  address where;
  bool is_within = false;
  page_kind kind = page_kind::unknown;

  void read(text line) {
    if (is_within && starts_with(line, "VmFlags:")) kind = kind_by_flags(line);
    const address begin = take_number(line, 16);  // "begin-end rwxp offset device inode   path"
    if (!starts_with(line, "-")) return;
    line = after(line, 1);
    is_within = where >= begin && where < take_number(line, 16);
    if (is_within && contains(line, "/")) kind = page_kind::special;
    if (begin > where) kind = page_kind::ordinary;
  }
};

/// It reads no further than it must, since the kernel walks the pages of each mapping that it
/// lists.
[[gnu::noinline]] inline page_kind kind_of_pages(address where) {
  constexpr long by_address = 2;  // MPOL_F_ADDR
  int policy = 0;
  if (::syscall(SYS_get_mempolicy, &policy, nullptr, 0L, where, by_address) == 0 && policy != 0)
    return page_kind::special;
  constexpr std::size_t room = 8192;
  arena memory;  // the stack may be a coroutine's
  auto* buffer = static_cast<char*>(memory.allocate(room));
  const file source{"/proc/self/smaps"};
  smaps_reader lines{where};
  std::size_t kept = 0;
  while (buffer != nullptr && source.is_open() && lines.kind == page_kind::unknown) {
    const long got = source.read(buffer + kept, room - kept);
    if (got <= 0) break;
    text rest{buffer, kept + static_cast<std::size_t>(got)};
    while (lines.kind == page_kind::unknown && contains(rest, "\n"))
      lines.read(take_until(rest, "\n"));
    kept = rest.size();
    std::memmove(buffer, rest.data(), kept);
  }
  return lines.kind == page_kind::unknown ? page_kind::ordinary : lines.kind;
}

/// Gives fresh pages that kind, unless it is `special`.
inline void advise_kind(address pages, std::size_t size, page_kind kind) {
  constexpr long huge = 14;  // MADV_HUGEPAGE, which old headers lack; MADV_NOHUGEPAGE follows
  if (kind == page_kind::huge || kind == page_kind::not_huge)
    ::syscall(SYS_madvise, pages, size, kind == page_kind::huge ? huge : huge + 1);
}

HOOKCHECK_DETAIL_COLD_END
