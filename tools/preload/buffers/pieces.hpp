// Which memory a call is going to touch. Arguments that MPI does not look at are left out.
#pragma once

#include "library.hpp"

HOOKCHECK_DETAIL_BEGIN
namespace buffers {

/// `count` elements of one type.
struct buffer_piece {
  address base;
  std::int64_t count;
  type_shape type;
  bool may_stay_empty;  ///< the count is only the most that can come

  address begin() const {
    return base + static_cast<address>(type.first + (spread() < 0 ? spread() : 0));
  }
  address end() const {
    return base + static_cast<address>(type.first + type.width + (spread() < 0 ? 0 : spread()));
  }
  bool is_dense() const {
    return type.size == type.width &&
           (count == 1 || type.extent == type.size || type.extent == -type.size);
  }

 private:
  std::int64_t spread() const {
    return static_cast<std::int64_t>(static_cast<address>(count - 1) *
                                     static_cast<address>(type.extent));
  }
};

/// Calls `visit(buffer_piece)` for each piece of each buffer of a call.
template <class Visit>
class piece_finder {
 public:
  piece_finder(const wrapped_call& call, const arguments& given, recent_shapes& shapes, Visit visit)
      : call_(call), given_(given), shapes_(shapes), visit_(visit) {}

  void run() {
    for (const buffer_places& each : range<buffer_places>{call_.buffers, call_.buffer_count}) {
      if (given_.word(each.pointer) == mpi.in_place ||
          (each.peer != 0 && given_.integer(each.peer) == mpi.no_process))
        continue;
      if (call_['@'] != 0 && !counts_for_this_rank(each)) continue;
      if (call_['o'] != 0 && &each == call_.buffers &&
          given_.handle(call_['o']) == mpi.no_operation)
        continue;
      each.letter == 'b' || each.letter == 'u' ? add(each, 0, count_of(each, 0), 0)
                                               : add_parts(each);
    }
  }

 private:
  const group& peers() {
    if (peers_.communicator == 0)
      peers_ = group_of(given_.handle(call_['c']), call_.is_neighbourly);
    return peers_;
  }

  /// Between two groups, the root has only its own buffer, and the rest of its group has none.
  bool counts_for_this_rank(const buffer_places& each) {
    const int root = given_.integer(call_['@']);
    if (root == mpi.no_process) return false;
    if (root == mpi.root) return each.is_only_at_root || call_.buffer_count == 1;
    return !each.is_only_at_root ||
           (!peers().is_inter && peers().size != 0 && peers().rank == root);
  }

  std::int64_t count_of(const buffer_places& each, int index) const {
    if (each.count == 0) return 1;
    const address word = given_.word(each.count);
    switch (each.count_letter) {
      case 'n':
        return call_.is_large ? static_cast<std::int64_t>(word) : static_cast<int>(word);
      case 'N':
        return word == 0 ? 0 : element_of(word, static_cast<std::size_t>(index), call_.is_large);
      default:
        return static_cast<std::int64_t>(word) * (call_['k'] == 0 ? 1 : given_.integer(call_['k']));
    }
  }

  const type_shape& shape_of(const buffer_places& each, int index) {
    if (each.type == 0) return plain_bytes;
    return shapes_.of(each.has_many_types
                          ? handle_in(given_.word(each.type), static_cast<std::size_t>(index))
                          : given_.handle(each.type));
  }

  /// The piece starts `elements` extents and `bytes` into the buffer.
  void add(const buffer_places& each, int index, std::int64_t count, std::int64_t elements,
           std::int64_t bytes = 0) {
    if (count <= 0) return;
    const type_shape& type = shape_of(each, index);
    if (type.size == 0) return;
    visit_(buffer_piece{
        given_.word(each.pointer) + static_cast<address>(elements * type.extent + bytes), count,
        type, each.letter == 'u'});
  }

  [[gnu::noinline]] void add_parts(const buffer_places& each) {
    if (each.letter == 'P') return add_packed(each);
    const bool is_in_place = given_.word(call_.buffers[0].pointer) == mpi.in_place;
    if (peers().size == 0) return;
    if (each.letter == 'S' || each.letter == 'R')
      return add_for_peers(each, each.letter == 'S' ? peers().targets : peers().sources);
    if (each.letter == 'G' || (each.letter == 'g' && is_in_place)) {
      std::int64_t sum = 0;
      for (int index = 0; index < peers().size; ++index) sum += count_of(each, index);
      return add(each, 0, sum, 0);
    }
    if (each.letter == 'g' || peers().rank != 0 || is_in_place)
      add(each, 0, count_of(each, peers().rank), 0);
  }

  /// A displacement may lead into another block, so each part is a piece of its own.
  void add_for_peers(const buffer_places& each, int count) {
    if (each.displacements == 0 && !peers().is_cartesian)
      return add(each, 0, count_of(each, 0) * count, 0);
    const address places = each.displacements == 0 ? 0 : given_.word(each.displacements);
    if (each.displacements != 0 && (places == 0 || given_.word(each.type) == 0)) return;
    const char unit = each.displacement_letter;
    for (int index = 0; index < count; ++index) {
      const std::int64_t elements = count_of(each, index);
      if (elements <= 0 || !peers().has_peer(index)) continue;
      const std::int64_t place = places == 0 ? index * elements
                                             : element_of(places, static_cast<std::size_t>(index),
                                                          call_.is_large || unit == 'A');
      const bool is_in_bytes = unit == 'B' || unit == 'A';
      add(each, index, elements, is_in_bytes ? 0 : place, is_in_bytes ? place : 0);
    }
  }

  /// What does not fit the size that the program gives is MPI's to refuse.
  void add_packed(const buffer_places& each) {
    const address where = given_.word(call_['x']);
    const std::int64_t count = count_of(each, 0);
    if (where == 0 || count <= 0) return;
    const std::int64_t at = element_of(where, 0, call_.is_large);
    const std::int64_t bytes = count * shape_of(each, 0).size;
    const std::int64_t limit = call_.is_large ? static_cast<std::int64_t>(given_.word(call_['l']))
                                              : given_.integer(call_['l']);
    if (bytes > 0 && at >= 0 && at + bytes <= limit)
      visit_(buffer_piece{given_.word(each.pointer) + static_cast<address>(at), bytes, plain_bytes,
                          false});
  }

  const wrapped_call& call_;
  const arguments& given_;
  recent_shapes& shapes_;
  Visit visit_;
  group peers_ = {};
};

}  // namespace buffers
HOOKCHECK_DETAIL_END
