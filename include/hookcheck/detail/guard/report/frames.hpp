// From return addresses to frames with names and lines.
#pragma once

#include "../../stack/symbolise.hpp"
#include "evidence.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

/// A compact block has only the low bits of its site. 0 if no loaded code has them.
[[gnu::noinline]] inline address whole_site(const block& it) {
  if (it.form != layout::compact || it.site == 0) return it.site;
  address found = 0;
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    for (const elf_segment& segment : range<elf_segment>{image.segments, image.segment_count}) {
      const address begin = image.bias + segment.p_vaddr;
      const address distance = (it.site - begin) & compact_site_bits;
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 && distance <= segment.p_memsz)
        found = begin + distance;
    }
    return found != 0;
  });
  return found;
}

/// The frames at one address: more than one where calls were inlined.
struct named_code {
  address code;
  address bias;
  std::uint64_t object;  ///< a digest of its path
  list<frame> frames;
};

/// A symboliser takes a tenth of a second, and a program that goes on may report much.
class frame_names {
 public:
  /// `first_is_exact` if the first address is that of an instruction, and no return address.
  void ask(const return_addresses& calls, bool first_is_exact) {
    for (std::size_t index = 0; index < calls.size; ++index)
      entry_for(calls.at[index], index != 0 || !first_is_exact);
  }

  /// Runs the symboliser on all that is new.
  void resolve() {
    if (!unresolved_.empty()) symbolise(memory_, unresolved_);
    unresolved_.clear();
  }

  list<frame> frames_of(arena& memory, const return_addresses& calls, bool first_is_exact) {
    list<frame> all;
    for (std::size_t index = 0; index < calls.size; ++index) {
      const named_code* named = entry_for(calls.at[index], index != 0 || !first_is_exact);
      for (const frame& one : named == nullptr ? list<frame>{} : named->frames)
        all.push(memory, one);
    }
    return folded(memory, all);
  }

  bool exhausted() const { return memory_.exhausted(); }

 private:
  [[gnu::noinline]] named_code* entry_for(address instruction, bool is_return_address) {
    const address back = is_return_address ? 1 : 0;
    named_code wanted{instruction - back, 0, 0, {}};
    any_loaded_object([&](const dl_phdr_info& info, const elf_image& image) {
      if (segment_at(image, wanted.code) == nullptr) return false;
      wanted.bias = image.bias;
      wanted.object = digest(info.dlpi_name);
      return true;
    });
    for (named_code* each : known_) {
      if (each->code == wanted.code && each->bias == wanted.bias && each->object == wanted.object)
        return each;
    }
    auto* added = static_cast<named_code*>(memory_.enlarge(&wanted, sizeof wanted, sizeof wanted));
    if (added == nullptr) return nullptr;
    const code_place place = place_of_code(wanted.code);
    added->frames.push(memory_, {copy(memory_, place.object),
                                 readable_name(memory_, copy(memory_, place.symbol)),
                                 {},
                                 instruction,
                                 place.object[0] == 0 ? 0 : place.in_object + back,
                                 place.symbol[0] == 0 ? 0 : place.in_symbol + back,
                                 build_id_at(memory_, wanted.code),
                                 is_return_address});
    known_.push(memory_, added);
    unresolved_.push(memory_, &added->frames);
    return added;
  }

  arena memory_;
  list<named_code*> known_;
  list<list<frame>*> unresolved_;
};

/// "solver.cpp:19", or else "libsolver.so+0x1a2b" with an address within the call.
inline text place_of(arena& memory, const frame& one) {
  if (!one.source.empty()) return file_name(one.source);
  if (one.object.empty())
    return format(memory, "{}, in no object that is still loaded", {hex{one.instruction}});
  return format(memory, "{}+{}", {library_of(one), hex{offset_to_look_up(one)}});
}

/// Without anonymous namespaces, and without its parameters if they make it longer than `room`.
inline text short_name(arena& memory, text function, std::size_t room) {
  constexpr text anonymous = "(anonymous namespace)::";
  writer out{memory};
  for (std::size_t at = 0; (at = function.find(anonymous)) != text::npos;) {
    out.add(text{function.data(), at});
    function = after(function, at + anonymous.size());
  }
  out.add(function);
  const text whole = out.result();
  return whole.size() <= room || !contains(whole, "(")
             ? whole
             : format(memory, "{}(...)", {qualified_name(whole)});
}

/// One line for each frame, with the places in a column. Of an interpreter or a runtime that lies
/// beneath the last frame with a line, one frame is enough.
[[gnu::noinline]] inline list<text> frame_lines(arena& memory, range<frame> frames,
                                                std::size_t most) {
  constexpr text spaces = "                                                ";
  std::size_t end = frames.size();
  while (end != 0 && (frames[end - 1].source.empty() || is_start_up(frames[end - 1]))) --end;
  end = smaller(smaller(end == 0 ? most : end + 1, most), frames.size());
  list<text> names;
  std::size_t width = 0;
  for (const frame& one : range<frame>{frames.begin(), end}) {
    const text name = short_name(memory, one.function, spaces.size());
    names.push(memory, name);
    if (name.size() <= spaces.size()) width = larger(width, name.size());
  }
  list<text> lines;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const text name = names[index].empty() && width != 0 ? "?" : names[index];
    const text gap{spaces.data(), width - smaller(width, name.size())};
    lines.push(memory, format(memory, name.empty() ? "{}{}{}" : "{}{}  {}",
                              {name, gap, place_of(memory, frames[index])}));
  }
  return lines;
}

HOOKCHECK_DETAIL_COLD_GUARD_END
