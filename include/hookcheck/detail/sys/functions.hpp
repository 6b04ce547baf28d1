// Where a function starts and ends, also in a stripped object: the unwinder's index lists them all.
#pragma once

#include "elf.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The end of the function that starts at `begin`; 0 if none does, or if there is no index.
inline address end_of_function(const elf_image& image, address begin) {
  // The head of `.eh_frame_hdr` as every linker writes it: version 1, and 32-bit numbers.
  constexpr unsigned char usual[] = {1, 0x1b, 0x03, 0x3b};
  const elf_segment* index = segment_of_type(image, PT_GNU_EH_FRAME);
  const elf_segment* code = segment_at(image, begin);
  const address head = index == nullptr ? 0 : image.bias + index->p_vaddr;
  if (head == 0 || code == nullptr || index->p_memsz < 12 ||
      std::memcmp(pointer_at<const void>(head), usual, sizeof usual) != 0)
    return 0;
  const auto* numbers = pointer_at<const std::int32_t>(head);
  const std::size_t count = static_cast<std::uint32_t>(numbers[2]);
  const auto start = [&](std::size_t at) {
    return head + static_cast<address>(std::intptr_t{numbers[3 + 2 * at]});
  };
  std::size_t low = 0;
  for (std::size_t high = count; low < high;) {
    const std::size_t middle = (low + high) / 2;
    start(middle) < begin ? low = middle + 1 : high = middle;
  }
  if (low == count || start(low) != begin) return 0;
  const address limit = image.bias + code->p_vaddr + code->p_memsz;
  return low + 1 < count && start(low + 1) < limit ? start(low + 1) : limit;
}

HOOKCHECK_DETAIL_PLAIN_END
