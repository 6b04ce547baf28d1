// Source lines and whole names for frames, from llvm-symbolizer or addr2line.
#pragma once

#include <limits>

#include "../sys/child.hpp"
#include "../sys/shell_word.hpp"
#include "build_id.hpp"
#include "fold.hpp"
#include "symbols.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// For all of `symbolise`. One run gets two thirds, so that the other symboliser has a turn.
inline constexpr long symboliser_seconds = 6;

/// A time of `milliseconds_now` by which this object needs its answers, since SIGKILL is on its
/// way.
inline long symboliser_cutoff = std::numeric_limits<long>::max();

inline address offset_to_look_up(const frame& one) {
  return one.in_object - (one.is_return_address ? 1 : 0);
}

inline bool lacks_source(const frame& one) {
  return one.source.empty() && one.in_object != 0 && !one.object.empty() &&
         !starts_with(one.object, "linux-vdso");
}

/// "/src/a.c:12" for "/src/a.c:12:7" and "/src/a.c:12 (discriminator 1)"; empty without a line.
inline text source_in_answer(text line, bool has_column) {
  const std::size_t end = has_column ? line.rfind(':') : line.rfind(" (discriminator ");
  if (end != text::npos) line = {line.data(), end};
  text number = after(line, line.rfind(':') + 1);
  return starts_with(line, "??") || take_number(number) == 0 ? text{} : line;
}

/// Without the optimiser's suffixes, and "mesh::refine" for Fortran's `__mesh_MOD_refine`.
inline text function_in_answer(arena& memory, text name, text source) {
  if (same(name, "??")) return {};
  for (const text mark : {" [clone ", " (.", ".cold", ".part.", ".isra.", ".constprop."}) {
    if (contains(name, mark)) name = {name.data(), name.find(mark)};
  }
  const std::size_t module = name.find("_MOD_");
  if (starts_with(name, "__") && module != text::npos && module > 2)
    return format(memory, "{}::{}", {text{name.data() + 2, module - 2}, after(name, module + 5)});
  const bool is_fortran =
      matches("f:* F:* f9* F9* f0* F0* for:*", after(source, source.rfind('.') + 1));
  // gfortran numbers the procedures that another contains.
  const std::size_t dot = name.find('.');
  if (is_fortran && dot != text::npos && dot == name.rfind('.')) name = {name.data(), dot};
  if (is_fortran && name.size() > 1 && name.back() == '_' && !same(name, "MAIN__"))
    name.remove_suffix(1);
  return name;
}

inline bool has_line_table(const file& source, const ElfW(Ehdr) & head) {
  ElfW(Shdr) names{};
  char letters[1024];
  if (!source.read_at(head.e_shoff + head.e_shstrndx * sizeof names, &names, sizeof names))
    return false;
  return names.sh_size > sizeof letters ||
         (source.read_at(names.sh_offset, letters, names.sh_size) &&
          contains({letters, names.sh_size}, "debug_line"));
}

class symboliser {
 public:
  explicit symboliser(arena& memory)
      : memory_(memory),
        programs_{find_program(memory, "llvm-symbolizer"), find_program(memory, "addr2line")} {}

  void add_question(const frame& one) {
    if (lacks_source(one) && find(one) == nullptr) questions_.push(memory_, {one, {}, false});
  }

  /// Whether anything was answered.
  bool ask() {
    bool is_answered = false;
    // libc comes last: its debug file is large, and says least about the program.
    for (const bool is_late : {false, true}) {
      for (const question& each : questions_) {
        if (!each.is_asked && is_start_up(each.about) == is_late)
          is_answered = ask_about(each.about) || is_answered;
      }
    }
    return is_answered;
  }

  void add_resolved(list<frame>& out, const frame& one) const {
    const question* asked = lacks_source(one) ? find(one) : nullptr;
    if (asked == nullptr || asked->answers.empty()) return out.push(memory_, one);
    for (const answer& each : asked->answers) {
      frame made = one;
      made.is_inlined = &each + 1 != asked->answers.end();
      made.source = each.source;
      if (made.is_inlined || !each.function.empty()) made.function = each.function;
      if (made.is_inlined) made.in_function = 0;
      out.push(memory_, made);
    }
  }

 private:
  struct answer {
    text function;
    text source;
  };
  struct question {
    frame about;
    list<answer> answers;  ///< the innermost first
    bool is_asked;
  };

  static bool share_object(const frame& one, const frame& other) {
    return same(one.object, other.object) && same(one.build_id, other.build_id);
  }

  const question* find(const frame& one) const {
    for (const question& each : questions_) {
      if (offset_to_look_up(each.about) == offset_to_look_up(one) && share_object(each.about, one))
        return &each;
    }
    return nullptr;
  }

  bool ask_about(const frame& first) {
    list<question*> batch;
    for (question& each : questions_) {
      if (!share_object(each.about, first)) continue;
      each.is_asked = true;
      batch.push(memory_, &each);
    }
    const char* path = copy(memory_, first.object).data();
    ElfW(Ehdr) head{};
    if (!read_elf_header(file{path}, head) ||
        (!first.build_id.empty() && !same(first.build_id, build_id(memory_, path))))
      return false;
    // llvm-symbolizer reads more kinds of debug data, and takes ten times as long to start.
    const bool llvm_first = has_line_table(file{path}, head);
    return run(llvm_first, path, batch) || run(!llvm_first, path, batch);
  }

  bool run(bool is_llvm, const char* path, range<question*> batch) {
    text& program = programs_[is_llvm ? 0 : 1];
    const long now = milliseconds_now();
    if (program.empty() || now >= deadline_ || now >= symboliser_cutoff) return false;
    list<const char*> words;
    words.push(memory_, program.data());
    if (!is_llvm) words.push(memory_, "-aCfi");
    words.push(memory_, format(memory_, is_llvm ? "--obj={}" : "--exe={}", {path}).data());
    for (const question* each : batch)
      words.push(memory_, format(memory_, "{}", {hex{offset_to_look_up(each->about)}}).data());
    words.push(memory_, nullptr);
    if (memory_.exhausted()) return false;
    const long share = now + symboliser_seconds * 2000 / 3;
    const long turn = share < symboliser_cutoff ? share : symboliser_cutoff;
    const text output = output_of(memory_, words.begin(), turn < deadline_ ? turn : deadline_);
    if (milliseconds_now() >= turn) program = {};
    if (read_answers(output, is_llvm, path, batch)) return true;
    for (question* each : batch) each->answers.clear();
    return false;
  }

  /// Both print two lines for a frame. llvm-symbolizer ends an address's frames with an empty line,
  /// and addr2line starts them with the address.
  bool read_answers(text rest, bool is_llvm, const char* path, range<question*> batch) {
    for (question* each : batch) {
      if (!is_llvm && !starts_with(take_until(rest, "\n"), "0x")) return false;
      do {
        const text name = take_until(rest, "\n");
        const text place = take_until(rest, "\n");
        if (!contains(place, ":")) return false;
        const text source = source_in_answer(place, is_llvm);
        // In a stripped library, addr2line names the nearest function that is exported.
        const bool is_sure =
            is_llvm || !source.empty() || has_function_at(path, offset_to_look_up(each->about));
        each->answers.push(memory_,
                           {is_sure ? function_in_answer(memory_, name, source) : text{}, source});
      } while (!rest.empty() && !starts_with(rest, is_llvm ? "\n" : "0x"));
      if (is_llvm) rest = after(rest, 1);
    }
    return rest.empty();
  }

  arena& memory_;
  text programs_[2];
  list<question> questions_;
  const long deadline_ = milliseconds_now() + symboliser_seconds * 1000;
};

/// Gives each frame that has `object` and `in_object` its demangled `function` and its `source`,
/// with the file's whole path, and puts the calls that were inlined there before it. A frame stays
/// as it is if nothing is known, or if its `build_id` is not that of the file. Returns whether a
/// symboliser answered. It needs about 4 KiB of stack.
[[gnu::noinline]] inline bool symbolise(arena& memory, range<list<frame>*> stacks) {
  const errno_keeper keeper;
  symboliser names{memory};
  for (const list<frame>* stack : stacks) {
    for (const frame& one : *stack) names.add_question(one);
  }
  if (!names.ask()) return false;
  for (list<frame>* stack : stacks) {
    list<frame> resolved;
    for (const frame& one : *stack) names.add_resolved(resolved, one);
    if (!memory.exhausted()) *stack = resolved;
  }
  return true;
}

/// One shell line that prints the source of the frames that have none; empty if there are none.
inline text resolve_later(arena& memory, range<frame> frames) {
  writer out{memory};
  list<text> objects;
  for (const frame& first : frames) {
    if (!lacks_source(first) || objects.contains(first.object)) continue;
    objects.push(memory, first.object);
    out.separate("; ");
    out.add("addr2line -Cfipe {}{}",
            {matches("@* -*", first.object) ? "./" : "", shell_word(memory, first.object)});
    list<address> offsets;
    for (const frame& one : frames) {
      if (lacks_source(one) && same(one.object, first.object))
        offsets.insert(memory, offset_to_look_up(one));
    }
    for (const address offset : offsets) out.add(" {}", {hex{offset}});
  }
  return out.result();
}

HOOKCHECK_DETAIL_COLD_END
