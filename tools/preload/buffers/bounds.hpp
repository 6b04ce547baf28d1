// Holding a piece of a buffer against the guard's blocks. What cannot be judged is let through.
#pragma once

#include <hookcheck/detail/guard/state.hpp>

#include "derived_types.hpp"
#include "pieces.hpp"

HOOKCHECK_DETAIL_BEGIN
namespace buffers {

using guarded::block;
using guarded::block_state;

struct judgement {
  enum : unsigned char {
    sound,
    roomy,  ///< a receive that is sound if its message is no longer than `room`
    overflow,
    underflow,
    freed
  } verdict;
  block it;      ///< its `user` is 0 if the piece is in no guarded block
  block second;  ///< in which a type that joins two blocks ends
  std::uint64_t room;
};

inline bool holds(const block& it, address where) { return where - it.user < it.size; }
inline bool is_live(const block& it) { return guarded::is_live(it.state()); }
inline bool is_live_at(const block& it, address where) { return is_live(it) && holds(it, where); }

inline bool is_freed(const block& it) {
  return !is_live(it) && it.state() != block_state::unused && it.state() != block_state::lost;
}

/// For the byte at `where`, which is in the slot or the zones of `it`.
inline judgement judge_byte(const block& it, address where) {
  if (is_freed(it)) return {judgement::freed, it, {}, 0};
  if (!is_live(it)) return {};
  return {holds(it, where)  ? judgement::sound
          : where < it.user ? judgement::underflow
                            : judgement::overflow,
          it,
          {},
          0};
}

/// The longest message that is not sure to leave the block. Of a type with holes, only a whole
/// element proves that.
inline std::uint64_t room_in(const block& it, const buffer_piece& piece) {
  const auto bytes =
      static_cast<std::int64_t>(it.end() - guarded::smaller(piece.begin(), it.end()));
  if (piece.is_dense()) return static_cast<std::uint64_t>(bytes);
  const type_shape& type = piece.type;
  const std::int64_t whole =
      bytes < type.width ? 0 : 1 + (bytes - type.width) / (type.extent > 0 ? type.extent : 1);
  return static_cast<std::uint64_t>((whole + 1) * type.size - 1);
}

/// Whether all of the piece must lie in one block, given that it starts in `first`.
inline bool is_of_one_block(const buffer_piece& piece, const block& first) {
  const std::size_t step = magnitude(piece.type.extent);
  const bool is_array =
      piece.count > 1 && step <= first.size && static_cast<std::size_t>(piece.type.width) <= step;
  return piece.is_dense() || is_array || !may_join_blocks(piece.type.handle, first.size);
}

/// For a piece that starts before `last` and ends in it. One that starts in another block is taken
/// for that block's, unless its pointer, its end or its length says otherwise.
inline bool is_meant_for_last_block(const buffer_piece& piece, const block& first,
                                    const block& last) {
  const std::size_t length = piece.end() - piece.begin();
  if (!is_live_at(first, piece.begin()))
    return !is_freed(first) || last.user - piece.begin() < length / 2;
  return holds(last, piece.base) ||
         (piece.begin() != first.user &&
          (piece.end() == last.end() || (length == last.size && length != first.size)));
}

/// For a piece that may not lie within one live block. `first` and `other` are the blocks near its
/// first and its last byte.
[[gnu::noinline]] inline judgement judge_closely(const buffer_piece& piece, const block& first,
                                                 const block& other) {
  const address begin = piece.begin();
  const address last = piece.end() - 1;
  const bool starts_well = is_live_at(first, begin);
  const bool ends_well = is_live_at(other, last);
  if (first.user == 0 && other.user == 0) return {};
  if (starts_well && holds(first, last)) return {judgement::sound, first, {}, 0};
  const bool is_whole = is_of_one_block(piece, first.user != 0 ? first : other);
  if (piece.may_stay_empty && piece.type.extent >= 0) {
    if (first.user == 0 && (!ends_well || other.user - begin > last - other.user)) return {};
    if (is_live(first) && begin >= first.user &&
        (is_whole ? begin <= first.end() || !ends_well
                  : judge_byte(other, last).verdict != judgement::sound))
      return {judgement::roomy, first, {}, room_in(first, piece)};
  }
  if (is_whole && ends_well && is_meant_for_last_block(piece, first, other))
    return {judgement::underflow, other, {}, 0};
  const judgement at_start = judge_byte(first, begin);
  if (at_start.verdict != judgement::sound) return at_start;
  if (is_whole) return starts_well ? judgement{judgement::overflow, first, {}, 0} : judgement{};
  const judgement at_end = judge_byte(other, last);
  return at_end.verdict != judgement::sound
             ? at_end
             : judgement{judgement::sound, at_start.it, at_end.it, 0};
}

}  // namespace buffers
HOOKCHECK_DETAIL_END
