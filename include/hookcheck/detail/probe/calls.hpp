// Calling an entry point at a given address. The compiler never learns which function that is, so
// it cannot assume the alignment of the result or drop a pair of calls.
#pragma once

#include "../model/entry_points.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// One function of the process, with the entry point whose signature it has.
struct callee {
  entry_id entry = nullptr;
  address function = 0;
};

/// Each argument is one word in a register, and a function ignores those that it does not take.
[[gnu::noinline]] inline void* call_entry(callee to, void* block, std::size_t size,
                                          std::size_t alignment) {
  const entry_id entry = to.entry;
  address words[3] = {};
  address* next = words;
  if (takes_blocks(entry)) *next++ = address_of(block);
  if (has(entry, by_pointer)) *next++ = address_of(&block);
  if (has(entry, with_count)) *next++ = 1;
  if (has(entry, aligned) && !is_operator(entry)) *next++ = alignment;
  if (has(entry, allocates | sized)) *next++ = size;
  if (has(entry, aligned) && is_operator(entry)) *next++ = alignment;
  if (has(entry, nothrow)) *next = address_of(words);  // a tag that nobody reads
  if (!has(entry, by_pointer))
    return pointer_at<void*(address, address, address)>(to.function)(words[0], words[1], words[2]);
  return pointer_at<int(address, address, address)>(to.function)(words[0], words[1], words[2]) == 0
             ? block
             : nullptr;
}

/// Null on failure, also where `operator new` throws.
[[gnu::noinline]] inline void* allocate_by(callee from, std::size_t size, std::size_t alignment) {
#if defined(__cpp_exceptions)
  try {
    return call_entry(from, nullptr, size, alignment);
  } catch (...) {
    return nullptr;
  }
#else
  return call_entry(from, nullptr, size, alignment);
#endif
}

inline void release_by(callee to, void* block, std::size_t size, std::size_t alignment) {
  call_entry(to, block, size, alignment);
}

HOOKCHECK_DETAIL_PLAIN_END
