// What lies at an address outside any loaded object, found without touching it.
#pragma once

#include "process.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Copies memory that may be unmapped. The kernel does the reading, so nothing can fault. A pipe
/// serves, since `process_vm_readv` is missing from old kernels and fatal under some seccomp rules.
class safe_reader : pinned {
 public:
  safe_reader() : open_(::syscall(SYS_pipe2, ends_, long{O_CLOEXEC | O_NONBLOCK}) == 0) {}
  ~safe_reader() {
    for (const int end : ends_) {
      if (open_) ::syscall(SYS_close, long{end});
    }
  }

  [[gnu::noinline]] bool read(address from, void* into, std::size_t size) const {
    const long written = open_ ? ::syscall(SYS_write, long{ends_[1]}, from, size) : -1;
    return written > 0 &&
           ::syscall(SYS_read, long{ends_[0]}, into, written) == static_cast<long>(size);
  }

  /// 0 if it cannot be read.
  address word_at(address from) const {
    address word = 0;
    return read(from, &word, sizeof word) ? word : 0;
  }

 private:
  int ends_[2] = {};
  bool open_;
};

inline bool read_safely(address from, void* into, std::size_t size) {
  return safe_reader{}.read(from, into, size);
}

/// Whether the kernel says that nothing is mapped at `where`. It needs no `/proc`.
inline bool is_unmapped(address where) {
  unsigned char resident = 0;
  return ::syscall(SYS_mincore, where & ~(page_size() - 1), 1L, &resident) != 0 && errno == ENOMEM;
}

inline address program_break() { return static_cast<address>(::syscall(SYS_brk, nullptr)); }

struct mapping {
  address begin;
  address end;
  bool executable;
  std::uint64_t offset;  ///< within the file
  std::uint64_t inode;
  text path;  ///< empty if no file is mapped; it may end in " (deleted)"
};

/// `/proc/self/maps`, read at the first question: a healthy process raises none.
class memory_map {
 public:
  explicit memory_map(arena& memory) : memory_(memory) {}

  bool available() {
    if (!read_) read();
    return !mappings_.empty();
  }

  /// Null if nothing is mapped there, or if the map is not available.
  const mapping* at(address where) {
    if (!available()) return nullptr;
    for (const mapping& each : mappings_) {
      if (where >= each.begin && where < each.end) return &each;
    }
    return nullptr;
  }

 private:
  void read() {
    read_ = true;
    for (text rest = read_file(memory_, "/proc/self/maps"); !rest.empty();) {
      text line = take_until(rest, "\n");  // "begin-end rwxp offset device inode   path"
      const auto number = [&](unsigned base) {
        text word = take_until(line, "- ");
        return take_number(word, base);
      };
      mapping found{};
      found.begin = static_cast<address>(number(16));
      found.end = static_cast<address>(number(16));
      found.executable = contains(take_until(line, " "), "x");
      found.offset = number(16);
      take_until(line, " ");
      found.inode = number(10);
      found.path = after(line, line.find('/'));
      mappings_.push(memory_, found);
    }
  }

  arena& memory_;
  list<mapping> mappings_;
  bool read_ = false;
};

HOOKCHECK_DETAIL_PLAIN_END
