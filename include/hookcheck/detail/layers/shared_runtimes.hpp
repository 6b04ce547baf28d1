// Every runtime of which a second copy can do harm.
#pragma once

#include "cxx_runtime.hpp"
#include "mpi_copies.hpp"
#include "openmp.hpp"
#include "ucm_copies.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline constexpr const shared_runtime* shared_runtimes[] = {&mpi_runtime, &openmp_runtime,
                                                            &ucx_runtime, &libstdcxx_runtime};

/// The runtime of which `image` may be a copy, or null. It runs for each object, and reads only
/// hashes: the symbols and their names lie in pages that nothing else would touch.
[[gnu::noinline]] inline const shared_runtime* runtime_hinted_in(const elf_image& image) {
  const gnu_hash_table hashes{image};
  for (const shared_runtime* kind : shared_runtimes) {
    for (const symbol_name& name : kind->symbols) {
      if (image.gnu_hash == nullptr ? defines(image, name) : hashes.has_hash(name.hash))
        return kind;
    }
  }
  return nullptr;
}

/// The runtime of which `image` is a copy, or null.
[[gnu::noinline]] inline const shared_runtime* runtime_copied_in(const elf_image& image) {
  for (const shared_runtime* kind : shared_runtimes) {
    for (const symbol_name& name : kind->symbols) {
      if (!defines(image, name)) continue;
      if (kind->is_copy == nullptr || kind->is_copy(image)) return kind;
      break;
    }
  }
  return nullptr;
}

HOOKCHECK_DETAIL_PLAIN_END
