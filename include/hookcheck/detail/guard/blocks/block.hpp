// The layout of one guarded block:
//
//   base                                                       user          user + size
//   | padding | site | packed header | checksum, offset | canary | ........... | canary |
//
// Freeing changes only the bytes between the canaries, so `verify` can read the rest at any time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../../../annotate.hpp"
#include "../../arch/native.hpp"
#include "../../sys/raw.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

static_assert(sizeof(address) == 8, "the guard needs a 64-bit target");

// For the few functions that touch the bytes of a block. AddressSanitizer must not check them.
#ifdef HOOKCHECK_DETAIL_ASAN
#define HOOKCHECK_DETAIL_UNSANITIZED __attribute__((no_sanitize_address))
#else
#define HOOKCHECK_DETAIL_UNSANITIZED __attribute__((always_inline))
#endif

using word = std::uint64_t;

inline constexpr std::size_t header_size = 32;
inline constexpr std::size_t canary_size = 8;
inline constexpr std::size_t least_alignment = 16;
inline constexpr std::size_t greatest_alignment = std::size_t{1} << 31;
inline constexpr std::size_t greatest_size = (std::size_t{1} << 47) - 1;
inline constexpr std::size_t poisoned_end = 32;
inline constexpr word poison = 0xdbdbdbdbdbdbdbdb;  // no valid pointer, and -3e134 as a double

/// The calls that made a block, and must release it.
enum class origin : unsigned char { wrapper, malloc, scalar_new, array_new };
enum class backing : unsigned char { heap, pages, memcheck_pool };

struct block {
  address user;
  address base;  ///< what the backing gave
  std::size_t size;
  std::size_t alignment;
  address site;
  origin from;
  backing store;
  bool has_capacity;  ///< it was given `capacity_for(size)` bytes, to grow into
};

constexpr address round_up(address value, std::size_t step) {
  return (value + step - 1) & ~(step - 1);
}
constexpr std::size_t smaller(std::size_t one, std::size_t other) {
  return one < other ? one : other;
}
constexpr std::size_t larger(std::size_t one, std::size_t other) {
  return one < other ? other : one;
}

// The rear canary need not be aligned.
struct [[gnu::packed, gnu::may_alias]] loose_word {
  word value;
};
HOOKCHECK_DETAIL_UNSANITIZED inline word peek(address where) {
  return pointer_at<const loose_word>(where)->value;
}
HOOKCHECK_DETAIL_UNSANITIZED inline void poke(address where, word value) {
  pointer_at<loose_word>(where)->value = value;
}
HOOKCHECK_DETAIL_UNSANITIZED inline unsigned char peek_byte(address where) {
  return *pointer_at<const volatile unsigned char>(where);
}
HOOKCHECK_DETAIL_UNSANITIZED inline void poke_byte(address where, unsigned char value) {
  *pointer_at<volatile unsigned char>(where) = value;
}

inline constexpr word scatter = 0x9e3779b97f4a7c15;

/// Every byte is odd and within 0x85..0x9f: never zero, ASCII or a usual fill value. The rest
/// depends on the address, so that a copy which overruns two blocks at once is noticed.
constexpr word canary_for(address user) {
  return (__builtin_bswap64(user * scatter) & 0x1a1a1a1a1a1a1a1a) | 0x8585858585858585;
}

/// The byte at `index` of an endless repetition of `pattern`.
constexpr unsigned char byte_of(word pattern, std::size_t index) {
  const std::size_t place = is_little_endian ? index % 8 : 7 - index % 8;
  return static_cast<unsigned char>(pattern >> (8 * place));
}

constexpr word pack_header(std::size_t size, origin from, std::size_t alignment = least_alignment,
                           backing store = backing::heap, bool has_capacity = false) {
  return size | static_cast<word>(from) << 48 | static_cast<word>(store) << 50 |
         static_cast<word>(has_capacity) << 52 | static_cast<word>(__builtin_ctzl(alignment)) << 56;
}

/// A checksum of the header above, and the distance from `base` to `user` below.
constexpr word checksum_of(address user, address site, word packed, word offset) {
  const word mixed = (site ^ user) + packed * scatter + offset;
  return (mixed ^ mixed >> 32) << 32 | offset;
}

inline void write_header(address user, address site, word packed, word offset) {
  poke(user - 32, site);
  poke(user - 24, packed);
  poke(user - 16, checksum_of(user, site, packed, offset));
  poke(user - 8, canary_for(user));
}

/// What the header says, which is true only if `has_valid_checksum`.
inline block read_header(address user) {
  const word packed = peek(user - 24);
  return {user,
          user - (peek(user - 16) & 0xffffffff),
          packed & greatest_size,
          std::size_t{1} << (packed >> 56 & 63),
          peek(user - 32),
          static_cast<origin>(packed >> 48 & 3),
          static_cast<backing>(packed >> 50 & 3),
          (packed >> 52 & 1) != 0};
}

inline bool has_valid_checksum(address user) {
  const word checksum = peek(user - 16);
  return checksum == checksum_of(user, peek(user - 32), peek(user - 24), checksum & 0xffffffff);
}

/// The length of the rear canary. Before a guard page it is whatever the alignment leaves.
inline std::size_t tail_of(const block& it) {
  const address end = it.user + it.size;
  return it.store == backing::pages ? round_up(end, page_size()) - end : canary_size;
}

inline void fill(address begin, std::size_t size, word pattern) {
  std::size_t at = 0;
  for (; at + 8 <= size; at += 8) poke(begin + at, pattern);
  for (; at < size; ++at) poke_byte(begin + at, byte_of(pattern, at));
}

inline bool is_filled(address begin, std::size_t size, word pattern) {
  word changed = 0;
  std::size_t at = 0;
  for (; at + 8 <= size; at += 8) changed |= peek(begin + at) ^ pattern;
  for (; at < size; ++at) changed |= word{peek_byte(begin + at)} ^ byte_of(pattern, at);
  return changed == 0;
}

[[gnu::noinline]] inline void write_guards(const block& it) {
  write_header(it.user, it.site,
               pack_header(it.size, it.from, it.alignment, it.store, it.has_capacity),
               it.user - it.base);
  fill(it.user + it.size, tail_of(it), canary_for(it.user));
}

using word_pair = word __attribute__((vector_size(16)));
struct [[gnu::packed, gnu::may_alias]] loose_pair {
  word_pair value;
};

/// Poisons `poisoned_end` bytes at each end. The pieces overlap in a short block, which spares a
/// branch on the size that no processor could predict.
HOOKCHECK_DETAIL_UNSANITIZED inline void poison_ends(address user, std::size_t size) {
  if (size < 16) return fill(user, size, poison);
  const word_pair pattern = {poison, poison};
  const std::size_t inset = smaller(16, size - 16);
  pointer_at<loose_pair>(user)->value = pattern;
  pointer_at<loose_pair>(user + inset)->value = pattern;
  pointer_at<loose_pair>(user + size - 16 - inset)->value = pattern;
  pointer_at<loose_pair>(user + size - 16)->value = pattern;
}

HOOKCHECK_DETAIL_UNSANITIZED inline bool has_poisoned_ends(address user, std::size_t size) {
  if (size < 16) return is_filled(user, size, poison);
  const word_pair pattern = {poison, poison};
  const std::size_t inset = smaller(16, size - 16);
  const word_pair changed =
      (pointer_at<const loose_pair>(user)->value ^ pattern) |
      (pointer_at<const loose_pair>(user + inset)->value ^ pattern) |
      (pointer_at<const loose_pair>(user + size - 16 - inset)->value ^ pattern) |
      (pointer_at<const loose_pair>(user + size - 16)->value ^ pattern);
  return (changed[0] | changed[1]) == 0;
}

HOOKCHECK_DETAIL_GUARD_END
