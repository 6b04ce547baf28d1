// How to get from a frame to its caller's on x86-64, read from the call frame information that
// exceptions use. libgcc's unwinder reads the same, but it takes microseconds and some KiB of stack
// for each walk, and faults where a hand-switched stack ends in a dummy return address.
#pragma once

#include <cstring>

#include "../sys/raw.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Where the caller's stack pointer is, which DWARF calls the canonical frame address.
enum class frame_base : unsigned char {
  none,           ///< the walk ends here
  stack_pointer,  ///< `words` above it
  frame_pointer,  ///< `words` above it
  realigned,      ///< stored `words` below the frame pointer, which points to the caller's
};

struct frame_rule {
  static constexpr unsigned pointer_kept = 0;
  static constexpr unsigned pointer_lost = 1;

  frame_base base;
  unsigned pointer;  ///< else how many words below the base the caller's frame pointer is saved
  std::uint32_t words;
};

struct frame_entry_bases {
  address text, data, function;
};

[[gnu::visibility("default")]] const unsigned char* find_frame_entry(
    address, frame_entry_bases*) __asm__("_Unwind_Find_FDE");

/// Runs the instructions of one function's entry, as DWARF 5 gives them in section 6.4.2.
class frame_program {
 public:
  frame_program(const unsigned char* entry, address function) : place_(function), at_(entry) {}

  /// The rule that holds at `instruction`.
  frame_rule rule_at(address instruction) {
    const std::uint32_t length = read_number<std::uint32_t>();
    const unsigned char* const end = at_ + length;
    const unsigned char* const own = at_ + 4;
    at_ = own - 4 - read_number<std::uint32_t>();
    const std::uint32_t common_length = read_number<std::uint32_t>();
    const unsigned char* const common_end = at_ + common_length;
    if (!read_common_header() || !run(common_end, instruction)) return {};
    at_ = own;
    skip_pointer(encoding_);
    skip_pointer(encoding_);
    skip_block();
    if (!run(end, instruction) || now_.offset % 8 != 0 || now_.offset >> 24 != 0) return {};
    return {now_.base, now_.pointer, static_cast<std::uint32_t>(now_.offset / 8)};
  }

 private:
  static constexpr address frame_pointer = 6, stack_pointer = 7, return_address = 16;

  struct row {
    std::uint32_t offset;
    frame_base base;
    unsigned char pointer;
  };

  template <class Number>
  Number read_number() {
    Number value{};
    std::memcpy(&value, at_, sizeof value);
    at_ += sizeof value;
    return value;
  }

  /// LEB128.
  address varying(bool is_signed = false) {
    address value = 0;
    unsigned shift = 0;
    do {
      value |= address{*at_ & 0x7fU} << shift % 64;
      shift += 7;
    } while ((*at_++ & 0x80) != 0);
    return is_signed && shift < 64 && (at_[-1] & 0x40) != 0 ? value | ~address{0} << shift : value;
  }

  void skip_block() {
    const address size = varying();
    at_ += size;
  }

  void skip_pointer(unsigned encoding) {
    const unsigned form = encoding & 7;
    if (form == 1) varying();
    if (form != 1) at_ += form == 0 ? 8 : 1U << (form - 1);
  }

  /// False for the frame of a signal, and for factors that no x86-64 compiler chooses.
  bool read_common_header() {
    const char* letter = pointer_at<const char>(address_of(at_ + 5));
    at_ += 5 + std::strlen(letter) + 1;
    if (*letter != 'z' || varying() != 1 || varying(true) != ~address{7} ||
        varying() != return_address)
      return false;
    varying();
    for (++letter; *letter == 'R' || *letter == 'P' || *letter == 'L'; ++letter) {
      const unsigned encoding = *at_++;
      if (*letter == 'R') encoding_ = encoding;
      if (*letter == 'P') skip_pointer(encoding);
    }
    return *letter == 0;
  }

  void set_base(address number) {
    now_.base = number == stack_pointer   ? frame_base::stack_pointer
                : number == frame_pointer ? frame_base::frame_pointer
                                          : frame_base::none;
  }

  void set_offset(address bytes) { now_.offset = static_cast<std::uint32_t>(bytes); }

  void set_pointer(address number, address rule) {
    if (number == frame_pointer)
      now_.pointer = static_cast<unsigned char>(rule < 16 ? rule : frame_rule::pointer_lost);
  }

  /// The one expression that compilers write for it: `DW_OP_breg6 offset; DW_OP_deref`.
  void read_base_expression() {
    const address size = varying();
    const unsigned char* const end = at_ + size;
    const bool is_from_pointer = *at_++ == 0x76;
    if (is_from_pointer) set_offset(0 - varying(true));
    now_.base = is_from_pointer && at_ + 1 == end && *at_ == 0x06 ? frame_base::realigned
                                                                  : frame_base::none;
    at_ = end;
  }

  /// False if the frame has no caller, or the instruction is not known.
  bool step() {
    const unsigned code = *at_++;
    if (code >> 6 == 1) place_ += code & 63;
    if (code >> 6 == 2) set_pointer(code & 63, varying());
    if (code >> 6 == 3) set_pointer(code & 63, frame_rule::pointer_kept);
    if (code >> 6 != 0 || code == 0) return true;
    if (code >= 0x02 && code <= 0x04) {  // advance_loc1, 2 and 4
      place_ += code == 0x02   ? read_number<std::uint8_t>()
                : code == 0x03 ? read_number<std::uint16_t>()
                               : read_number<std::uint32_t>();
      return true;
    }
    return change_row(code);
  }

  bool change_row(unsigned code) {
    switch (code) {
      case 0x0a:  // remember_state
        if (depth_ == sizeof saved_ / sizeof(row)) return false;
        saved_[depth_++] = now_;
        return true;
      case 0x0b:  // restore_state
        if (depth_ == 0) return false;
        now_ = saved_[--depth_];
        return true;
      case 0x0c:  // def_cfa
        set_base(varying());
        set_offset(varying());
        return true;
      case 0x0d:  // def_cfa_register
        set_base(varying());
        return true;
      case 0x0e:  // def_cfa_offset
        set_offset(varying());
        return true;
      case 0x0f:  // def_cfa_expression
        read_base_expression();
        return true;
      case 0x2e:  // GNU_args_size
        varying();
        return true;
      default:
        return change_register(code, varying());
    }
  }

  bool change_register(unsigned code, address number) {
    address rule = frame_rule::pointer_lost;
    if (code == 0x05 || code == 0x11) {  // offset_extended, and its signed form
      rule = varying(code == 0x11);
    } else if (code == 0x06 || code == 0x08) {  // restore_extended, same_value
      rule = frame_rule::pointer_kept;
    } else if (code == 0x09) {  // register
      varying();
    } else if (code == 0x10 || code == 0x16) {  // expression, val_expression
      skip_block();
    } else if (code != 0x07) {  // undefined
      return false;
    }
    set_pointer(number, rule);
    return number != return_address;
  }

  bool run(const unsigned char* end, address instruction) {
    while (at_ < end && place_ <= instruction) {
      if (!step()) return false;
    }
    return true;
  }

  address place_;
  const unsigned char* at_;
  unsigned encoding_ = 0;
  unsigned depth_ = 0;
  row now_ = {};
  row saved_[4] = {};
};

/// It may take the loader's lock on the list of objects.
[[gnu::noinline]] inline frame_rule read_frame_rule(address instruction) {
  frame_entry_bases bases{};
  const unsigned char* entry = find_frame_entry(instruction, &bases);
  return entry == nullptr ? frame_rule{}
                          : frame_program{entry, bases.function}.rule_at(instruction);
}

HOOKCHECK_DETAIL_COLD_END
