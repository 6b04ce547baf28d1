// One frame of a backtrace, from a process or from a log.
#pragma once

#include "../sys/text.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Whatever is not known is empty or 0. A reader of logs owns its strings.
template <class String>
struct basic_frame {
  String object;  ///< a path
  String function;
  String source;  ///< "file.c:12", with as much of the path as is known
  address instruction = 0;
  address in_object = 0;
  address in_function = 0;
  String build_id{};               ///< of the object that ran, in hex digits
  bool is_return_address = false;  ///< the addresses are those behind a call, not within it
  bool is_inlined = false;         ///< into the next frame, whose addresses it has

  template <class Other>
  basic_frame<Other> as() const {
    return {Other{object}, Other{function}, Other{source},     instruction, in_object,
            in_function,   Other{build_id}, is_return_address, is_inlined};
  }
};

using frame = basic_frame<text>;

inline text library_of(const frame& one) { return file_name(one.object); }
inline bool share_library(const frame& one, const frame& other) {
  return same(library_of(one), library_of(other));
}
inline bool is_anonymous(const frame& one) { return one.object.empty() && one.function.empty(); }

HOOKCHECK_DETAIL_PLAIN_END
