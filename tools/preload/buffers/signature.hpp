// From a row of the table to the names of a call, and to the places of its arguments.
#pragma once

#include <hookcheck/detail/sys/text.hpp>

#include "calls.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN
namespace buffers {

/// No call has more, and each is one word.
inline constexpr std::size_t most_arguments = 13;

/// The place of an argument, counting from 1. 0 if the call has none such.
using position = unsigned char;

struct buffer_places {
  char letter;  ///< as in the table, like the next two
  char count_letter;
  char displacement_letter;
  bool is_only_at_root;
  bool has_many_types;
  position pointer, count, displacements, type, peer;
};

struct wrapped_call {
  char name[40];  ///< with `MPI_`
  address original;
  role does;
  bool is_large;
  bool is_persistent;
  bool is_neighbourly;
  bool is_plain_receive;
  std::size_t buffer_count;
  buffer_places buffers[3];
  position places[128];  ///< of each letter, the last time that it stands in the signature

  [[gnu::always_inline]] position operator[](char letter) const {
    return places[static_cast<unsigned char>(letter)];
  }
};

inline void give_to_buffers(wrapped_call& call, char letter, position at) {
  for (std::size_t index = 0; index < call.buffer_count; ++index) {
    buffer_places& each = call.buffers[index];
    if (contains("nNKz", {&letter, 1}) && each.count == 0) {
      each.count = at;
      each.count_letter = letter;
    } else if (contains("DBA", {&letter, 1}) && index + 1 == call.buffer_count) {
      each.displacements = at;
      each.displacement_letter = letter;
    } else if (contains("tT", {&letter, 1}) && each.type == 0) {
      each.type = at;
      each.has_many_types = letter == 'T';
    } else if (letter == 'p' && each.peer == 0) {
      each.peer = at;
    }
  }
}

inline void read_signature(wrapped_call& call, text signature) {
  position at = 0;
  for (const char letter : signature) {
    if (letter == '!') {
      call.buffers[call.buffer_count - 1].is_only_at_root = true;
      continue;
    }
    call.places[static_cast<unsigned char>(letter)] = ++at;
    if (!contains("buSRGgeP", {&letter, 1})) {
      give_to_buffers(call, letter, at);
      continue;
    }
    // What is packed has the count and the type of what it is packed from.
    buffer_places& added = call.buffers[call.buffer_count++];
    if (letter == 'P') added = call.buffers[0];
    added.letter = letter;
    added.pointer = at;
  }
}

/// `form` is 0 for the row's own name, and else one of the bits of `forms`.
inline wrapped_call describe_call(const call_row& row, unsigned form, bool is_large) {
  wrapped_call call{};
  call.does = row.does;
  call.is_large = is_large;
  call.is_neighbourly = (row.forms & neighbourly) != 0;
  call.is_plain_receive = form == 0 && same(row.name, "Recv");
  const bool is_of_file = starts_with(row.name, "File_");
  const text stem = after(row.name, is_of_file ? 5 : 0);
  const char lowered = static_cast<char>(stem[0] | 0x20);
  writer name{call.name, sizeof call.name};
  name.add(is_of_file ? "MPI_File_" : "MPI_");
  if (form == nonblocking || form == with_request) {
    name.add("{}{}{}", {form == with_request ? "R"
                        : is_of_file         ? "i"
                                             : "I",
                        text{&lowered, 1}, after(stem, 1)});
  } else {
    name.add("{}{}", {stem, form == initialising ? "_init" : ""});
  }
  call.is_persistent = contains(name.result(), "_init");
  if (is_large) name.add("_c");

  char letters[24] = {};
  writer signature{letters, sizeof letters};
  text own = row.signature;
  signature.add(form == 0 ? own : take_until(own, "="));
  if (form != 0) signature.add(form == initialising && (row.forms & with_info) != 0 ? "-Q" : "Q");
  read_signature(call, signature.result());
  return call;
}

/// Calls `visit(wrapped_call)` for each name that the table stands for.
template <class Visit>
void for_each_call(Visit visit) {
  for (const call_row& row : call_rows) {
    for (const unsigned form : {0U, nonblocking, initialising, with_request}) {
      if (form != 0 && (row.forms & form) == 0) continue;
      visit(describe_call(row, form, false));
      if (row.does <= role::attach) visit(describe_call(row, form, true));
    }
  }
}

}  // namespace buffers
HOOKCHECK_DETAIL_COLD_END
