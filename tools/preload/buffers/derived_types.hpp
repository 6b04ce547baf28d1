// What the making of a derived type says about the memory that it may touch.
#pragma once

#include "library.hpp"

HOOKCHECK_DETAIL_BEGIN
namespace buffers {

struct envelope {
  std::int64_t integers, addresses, large_counts, types;
  int maker;
};

inline envelope envelope_of(address type) {
  envelope it{};
  if (mpi.large_type_envelope(type, &it.integers, &it.addresses, &it.large_counts, &it.types,
                              &it.maker))
    return it;
  int counts[3] = {};
  mpi.type_envelope(type, counts, counts + 1, counts + 2, &it.maker);
  return {counts[0], counts[1], 0, counts[2], it.maker};
}

/// Whether `fits(type, maker, is_nested)` holds for a derived type, or for one that it is made of.
template <class Fits>
// NOLINTNEXTLINE(misc-no-recursion): as deep as the program has nested its types
bool any_derived_part(address type, Fits fits, bool is_nested = false) {
  const envelope it = envelope_of(type);
  if (it.types == 0) return false;
  if (fits(type, it.maker, is_nested)) return true;
  arena memory;
  const auto words =
      static_cast<std::size_t>(it.integers + it.addresses + it.large_counts + it.types);
  auto* const integers = static_cast<address*>(memory.allocate(words * sizeof(address)));
  if (integers == nullptr) return true;
  address* const addresses = integers + it.integers;
  address* const large_counts = addresses + it.addresses;
  const address parts = address_of(large_counts + it.large_counts);
  if (!(mpi.large_type_contents.exists()
            ? mpi.large_type_contents(type, it.integers, it.addresses, it.large_counts, it.types,
                                      integers, addresses, large_counts, parts)
            : mpi.type_contents(type, it.integers, it.addresses, it.types, integers, addresses,
                                parts)))
    return true;
  bool is_found = false;
  for (std::size_t index = 0; index < static_cast<std::size_t>(it.types); ++index) {
    const address part = handle_in(parts, index);
    is_found = is_found || any_derived_part(part, fits, true);
    if (envelope_of(part).types != 0) mpi.free_type(parts + index * mpi.handle_size);
  }
  return is_found;
}

/// Not so if it lays its data out by counts of elements alone. Any other maker may have been given
/// addresses for displacements, and an extent beyond `block_size` may be the way to another block.
[[gnu::noinline]] inline bool may_join_blocks(address type, std::size_t block_size) {
  return any_derived_part(type, [=](address part, int maker, bool /*is_nested*/) {
    if (maker == mpi.resized) return magnitude(ask_for_shape(part).extent) > block_size;
    return maker != mpi.duplicate && maker != mpi.contiguous && maker != mpi.vector &&
           maker != mpi.subarray && maker != mpi.distributed_array;
  });
}

/// MPICH counts an empty member into a type's true extent, and the holes at the ends of a
/// distributed array that is nested with other types.
[[gnu::noinline]] inline bool may_overstate_extent(address type) {
  const bool is_distributed = envelope_of(type).maker == mpi.distributed_array;
  return any_derived_part(type, [=](address part, int maker, bool is_nested) {
    return is_nested &&
           (is_distributed || maker == mpi.distributed_array || ask_for_shape(part).size == 0);
  });
}

}  // namespace buffers
HOOKCHECK_DETAIL_END
