// Following a call from the address in a slot through patched code.
#pragma once

#include "../model/queries.hpp"
#include "../sys/mappings.hpp"
#include "../sys/original_code.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The bytes at `where`, which lies in `segment` of `owner`.
inline code code_in(const object& owner, const elf_segment& segment, address where) {
  code entry{where};
  const address left = owner.image.bias + segment.p_vaddr + segment.p_memsz - where;
  entry.size = (segment.p_flags & PF_R) == 0 ? 0 : left < code::capacity ? left : code::capacity;
  std::memcpy(entry.bytes, pointer_at<const void>(where), entry.size);
  return entry;
}

inline const elf_segment* code_segment_at(const object* owner, address where) {
  const elf_segment* segment = owner == nullptr ? nullptr : segment_at(owner->image, where);
  return segment != nullptr && (segment->p_flags & PF_X) != 0 ? segment : nullptr;
}

class hop_tracer {
 public:
  hop_tracer(snapshot& process, arena& memory) : process_(process), memory_(memory), map_(memory) {
    if (!cpu_is_known) {
      leave_unchecked(process, memory, "patched code", "hookcheck cannot decode this CPU's jumps");
    } else if (!history_.available()) {
      leave_unchecked(process, memory, "patches in forms that hookcheck does not know",
                      "/proc/self/pagemap cannot be read");
    }
  }

  [[gnu::noinline]] hop locate(mechanism how, address target) {
    hop step{how, reach::code, target, object_at(process_, target), 0, 0};
    if (code_segment_at(step.owner, target) != nullptr) return step;
    if (map_.available()) {
      const mapping* found = map_.at(target);
      if (found == nullptr || !found->executable) step.state = reach::dangling;
    } else {
      step.state = is_unmapped(target) ? reach::dangling : reach::unknown;
    }
    if (step.state == reach::unknown) {
      leave_unchecked(process_, memory_, "whether a hook outside any library leads to code",
                      "/proc/self/maps cannot be read");
    }
    if (step.owner != nullptr && segment_at(step.owner->image, target) == nullptr) {
      step.owner = nullptr;  // a gap between its segments
    }
    return step;
  }

  /// Appends `step`, and then one hop for each patch that it runs into.
  [[gnu::noinline]] void follow(route& way, hop step) {
    constexpr std::size_t longest = 8;  // patches can form a loop
    for (;;) {
      way.hops.push(memory_, step);
      if (step.state != reach::code || !cpu_is_known || way.hops.size() >= longest ||
          memory_.exhausted()) {
        return;
      }
      const elf_segment* segment = code_segment_at(step.owner, step.target);
      const jump found =
          segment != nullptr ? patch_at(step, *segment, way.entry) : trampoline_at(step.target);
      if (found.end == 0) return;
      step = locate(mechanism::patch, static_cast<address>(found.target));
      step.jump_end = found.end;
    }
  }

 private:
  /// No linker makes a direct jump out of an object, so such a jump is a patch. Any other code is
  /// one only if it differs from the file.
  jump patch_at(const hop& step, const elf_segment& segment, entry_id entry) {
    const code now = code_in(*step.owner, segment, step.target);
    const jump found = native_cpu.decode_jump(now);
    if (found.end != 0 && !found.indirect &&
        segment_at(step.owner->image, static_cast<address>(found.target)) == nullptr) {
      return found;
    }
    if (!history_.available() || !history_.may_be_rewritten(step.target) ||
        !differs_from_file(step, now, entry)) {
      return {};
    }
    if (found.end == 0) {
      leave_unchecked(
          process_, memory_,
          format(memory_, "where calls to {} go after {}", {label_of(entry), step.owner->name}),
          "its first bytes were changed, and not to a jump that hookcheck knows");
    }
    return through_cell(found);
  }

  bool differs_from_file(const hop& step, const code& now, entry_id entry) {
    // Only the bytes that a jump must change: a neighbour's patch is not this function's.
    std::size_t size =
        native_cpu.absolute_jump_end < now.size ? native_cpu.absolute_jump_end : now.size;
    if (step.function_size != 0 && step.function_size < size) size = step.function_size;
    code original{step.target, size};
    const char* path = step.owner->is_program ? "/proc/self/exe" : step.owner->path.data();
    if (!read_original(step.owner->image, path, step.target, original.bytes, size)) {
      leave_unchecked(
          process_, memory_, format(memory_, "patches of unknown form in {}", {step.owner->name}),
          format(memory_, "the code near {} was written to, and the file is deleted or replaced",
                 {label_of(entry)}));
      return false;
    }
    const std::size_t width = native_cpu.breakpoint_size;
    for (std::size_t at = 0; at + width <= size; at += width) {
      const std::uint64_t unit = now.number(at, width);
      const std::uint64_t before = original.number(at, width);
      if (unit != before && unit != native_cpu.breakpoint &&
          !native_cpu.prepares_hook(before, unit))
        return true;
    }
    return false;
  }

  /// Hooking libraries reach far code by way of a stub in memory of their own.
  static jump trampoline_at(address where) {
    code stub{where, code::capacity};
    if (!read_safely(where, stub.bytes, stub.size)) {
      stub.size = page_size() - where % page_size();
      if (stub.size > code::capacity || !read_safely(where, stub.bytes, stub.size)) return {};
    }
    return through_cell(native_cpu.decode_jump(stub));
  }

  static jump through_cell(jump found) {
    if (!found.indirect) return found;
    address target = 0;
    if (!read_safely(static_cast<address>(found.target), &target, sizeof target)) return {};
    return {target, found.end};
  }

  snapshot& process_;
  arena& memory_;
  memory_map map_;
  page_history history_;
};

HOOKCHECK_DETAIL_PLAIN_END
