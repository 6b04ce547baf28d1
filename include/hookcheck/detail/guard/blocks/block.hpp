// The two layouts of a guarded block. A small block from `malloc` or `new` is compact:
//
//   base                                         user          user + size
//   | site, ordinal, size and origin | canary | ........... | canary |
//
// Its canaries are a hash of its header, and so check that too. All other blocks are wide:
//
//   base                                                                  user
//   | padding | history | site | packed size | checksum, offset | canary | ........... | canary |
//
// Freeing changes only the bytes between the canaries, so `verify` can read the rest at any time.
#pragma once

#include "../../model/violation.hpp"
#include "../../stack/store.hpp"
#include "bytes.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline constexpr std::size_t compact_header_size = 16;
inline constexpr std::size_t checked_header_size = 32;
inline constexpr std::size_t wide_header_size = 48;
inline constexpr std::size_t canary_size = 8;
inline constexpr std::size_t least_alignment = 16;
inline constexpr std::size_t greatest_alignment = std::size_t{1} << 31;
inline constexpr std::size_t greatest_size = (std::size_t{1} << 47) - 1;

/// A block below this size is small. Any other always has its stacks.
inline constexpr std::size_t small_limit = 1024;
/// No CPU has smaller pages.
inline constexpr std::size_t least_page = 4096;

enum class backing : unsigned char { heap, pages, memcheck_pool };

enum class layout : unsigned char {
  wide,
  wide_of_fast_path,
  wide_after_guard,  ///< it starts a page, and its header's page cannot be written
  compact = 4,       ///< more than the two bits of a wide header can claim
};

/// What the checksum does not cover, and nothing relies on.
struct block_history {
  word ordinal : 16;  ///< how many like it its thread had made before
  word stack : 20;
  word scope : 14;       ///< the serial number of the `guard_scope` that it was made in, or 0
  word small_steps : 6;  ///< how often in a row it was resized by little
  word unused : 8;
};

struct block {
  address user;
  address base;  ///< what the backing gave
  std::size_t size;
  std::size_t alignment;  ///< 0 if the header is lost, and little but `user` is known
  address site;           ///< of a compact block, only `compact_site_bits`
  word canary;
  block_history history;
  std::uint32_t capacity;  ///< what it may grow to in place, or 0
  heap_api from;
  backing store;
  layout form;
};

inline constexpr word scatter = 0x9e3779b97f4a7c15;

/// Every byte is odd and within 0x85..0x9f: never zero, ASCII or a usual fill value. The rest
/// depends on the address, so that a copy which overruns two blocks at once is noticed.
constexpr word canary_from(word hash) { return (hash & 0x1a1a1a1a1a1a1a1a) | 0x8585858585858585; }
constexpr bool could_be_canary(word value) { return canary_from(value) == value; }

inline constexpr address compact_site_bits = (address{1} << 36) - 1;

constexpr word compact_header(address site, word ordinal, std::size_t size, heap_api from) {
  return site << 28 | ordinal << 12 | size << 2 | static_cast<word>(from);
}
constexpr std::size_t compact_size(word header) { return header >> 2 & (small_limit - 1); }
constexpr heap_api compact_api(word header) { return static_cast<heap_api>(header & 3); }

constexpr word compact_canary(address user, word header) {
  __extension__ const auto product = static_cast<unsigned __int128>(user ^ header) * scatter;
  return canary_from(static_cast<word>(product >> 64) ^ static_cast<word>(product));
}

/// What the header says, which may be damaged.
inline block read_compact(address user) {
  const word header = peek(user - compact_header_size);
  block it{};
  it.user = user;
  it.base = user - compact_header_size;
  it.size = compact_size(header);
  it.alignment = least_alignment;
  it.site = header >> 28;
  it.canary = compact_canary(user, header);
  it.history.ordinal = header >> 12 & 0xffff;
  it.from = compact_api(header);
  it.form = layout::compact;
  return it;
}

constexpr word wide_canary(address user) { return canary_from(__builtin_bswap64(user * scatter)); }

constexpr word pack_size(std::size_t size, heap_api from, layout form,
                         std::size_t alignment = least_alignment, backing store = backing::heap) {
  return size | static_cast<word>(from) << 48 | static_cast<word>(store) << 50 |
         static_cast<word>(form) << 53 | static_cast<word>(__builtin_ctzl(alignment)) << 56;
}

/// A checksum of the header above, and the distance from `base` to `user` below.
constexpr word checksum_of(address user, address site, word packed, word offset) {
  const word mixed = (site ^ user) + packed * scatter + offset;
  return (mixed ^ mixed >> 32) << 32 | offset;
}

inline bool has_valid_checksum(address user) {
  const word checksum = peek(user - 16);
  return checksum == checksum_of(user, peek(user - 32), peek(user - 24), checksum & 0xffffffff);
}

/// The capacity is believed only beside its complement.
inline void write_wide_header(address user, address site, word packed, word offset,
                              block_history history, std::uint32_t capacity = 0) {
  word bits = 0;
  std::memcpy(&bits, &history, sizeof bits);
  poke(user - 48, word{~capacity} << 32 | capacity);
  poke(user - 40, bits);
  poke(user - 32, site);
  poke(user - 24, packed);
  poke(user - 16, checksum_of(user, site, packed, offset));
}

/// What the header says, which is true only if `has_valid_checksum`.
inline block read_wide(address user) {
  const word packed = peek(user - 24);
  block it{user,
           user - (peek(user - 16) & 0xffffffff),
           packed & greatest_size,
           std::size_t{1} << (packed >> 56 & 63),
           peek(user - 32),
           wide_canary(user),
           {},
           0,
           static_cast<heap_api>(packed >> 48 & 3),
           static_cast<backing>(packed >> 50 & 3),
           static_cast<layout>(packed >> 53 & 3)};
  if (!has_valid_checksum(user)) return it;
  const word bits = peek(user - 40);
  std::memcpy(&it.history, &bits, sizeof bits);
  const word capacity = peek(user - 48);
  if (~capacity >> 32 == (capacity & 0xffffffff)) it.capacity = capacity & 0xffffffff;
  return it;
}

inline std::size_t checked_header_of(const block& it) {
  return it.form == layout::compact ? compact_header_size : checked_header_size;
}

/// The length of the rear canary. Before a guard page it is whatever the alignment leaves.
inline std::size_t tail_of(const block& it) {
  const address end = it.user + it.size;
  return it.store == backing::pages ? round_up(end, page_size()) - end : canary_size;
}

/// For a wide block.
inline void write_guards(block& it) {
  it.canary = wide_canary(it.user);
  write_wide_header(it.user, it.site, pack_size(it.size, it.from, it.form, it.alignment, it.store),
                    it.user - it.base, it.history, it.capacity);
  poke(it.user - canary_size, it.canary);
  fill(it.user + it.size, tail_of(it), it.canary);
}

HOOKCHECK_DETAIL_GUARD_END
