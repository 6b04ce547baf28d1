// From raw stacks to frames with names and source lines.
#pragma once

#include "raw_stack.hpp"
#include "symbolise.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// The frames with their addresses only, for when the loader does not answer.
inline list<frame> bare_frames(arena& memory, const raw_stack& calls) {
  list<frame> frames;
  for (std::size_t index = 0; index < calls.size; ++index)
    frames.push(memory, {{}, {}, {}, calls.at[index]});
  return frames;
}

/// The lines of libc say nothing of the program, and its debug file is slow to read.
inline bool is_worth_a_line(const frame& one) {
  return !is_in_libc(one) && !starts_with(library_of(one), "libhookcheck");
}

/// It remembers its answers: a symboliser takes a tenth of a second, and a program that goes on may
/// report much. The strings of its frames live as long as it does.
class resolver {
 public:
  explicit resolver(bool wants_lines_of_libc) : wants_lines_of_libc_(wants_lines_of_libc) {}

  /// They have the names that the objects' own tables give. Those that were asked for before the
  /// last `find_lines` also have their lines, and the calls that were inlined.
  [[gnu::noinline]] list<frame> resolve(arena& memory, const raw_stack& calls) {
    list<frame> all;
    for (std::size_t index = 0; index < calls.size; ++index) {
      const known_code* code = look_up(calls.at[index], !calls.was_interrupted(index));
      const bool is_trampoline = index + 1 < calls.size && calls.was_interrupted(index + 1);
      for (frame one : code == nullptr ? list<frame>{} : code->frames) {
        if (is_trampoline) one.function = "__restore_rt";
        if (is_trampoline) one.in_function = 0;
        all.push(memory, one);
      }
    }
    return all;
  }

  /// Runs the symboliser on all that is new.
  void find_lines() {
    if (!without_lines_.empty()) symbolise(memory_, without_lines_);
    without_lines_.clear();
  }

  bool exhausted() const { return memory_.exhausted(); }

 private:
  /// Another object may have been loaded at the same address since.
  struct known_code {
    address instruction;
    bool is_return_address;
    address bias;
    std::uint64_t object;  ///< a digest of its path
    list<frame> frames;    ///< more than one where calls were inlined
  };

  [[gnu::noinline]] const known_code* look_up(address instruction, bool is_return_address) {
    const address back = is_return_address ? 1 : 0;  // a call may end its function
    known_code wanted{instruction, is_return_address, 0, 0, {}};
    with_objects_mapped([&] {
      const loaded_object holder = object_holding(instruction - back);
      wanted.bias = holder.image.bias;
      if (holder.exists()) wanted.object = digest(holder.path);
    });
    for (const known_code* each : known_) {
      if (each->instruction == instruction && each->is_return_address == is_return_address &&
          each->bias == wanted.bias && each->object == wanted.object)
        return each;
    }
    auto* added = static_cast<known_code*>(memory_.enlarge(&wanted, sizeof wanted, sizeof wanted));
    if (added == nullptr) return nullptr;
    const code_place place = place_of_code(instruction - back);
    const frame named{copy(memory_, place.object),
                      readable_name(memory_, copy(memory_, place.symbol)),
                      {},
                      instruction,
                      place.object[0] == 0 ? 0 : place.in_object + back,
                      place.symbol[0] == 0 ? 0 : place.in_symbol + back,
                      build_id_at(memory_, instruction - back),
                      is_return_address};
    added->frames.push(memory_, named);
    known_.push(memory_, added);
    if (is_worth_a_line(named) || (wants_lines_of_libc_ && is_in_libc(named)))
      without_lines_.push(memory_, &added->frames);
    return added;
  }

  arena memory_;
  list<known_code*> known_;
  list<list<frame>*> without_lines_;
  bool wants_lines_of_libc_;
};

HOOKCHECK_DETAIL_COLD_END
