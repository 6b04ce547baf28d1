// Recognising a library, and reading its version, without waking it.
#pragma once

#include "../model/queries.hpp"
#include "../sys/process.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// The result of a function of `owner` that takes nothing and only returns a constant.
template <class Result>
Result constant_from(const object& owner, const char* function) {
  const address where = owner.settled ? find_address(owner.image, function) : 0;
  return where == 0 ? Result{} : pointer_at<Result()>(where)();
}

[[gnu::noinline]] inline bool holds_constant(const object& owner, split_constant wanted) {
  const auto [first, rest] = wanted;
  char whole[32] = {};
  *static_cast<volatile char*>(whole) = first;
  const std::size_t size = rest.size() < sizeof whole ? rest.size() : sizeof whole - 1;
  std::memcpy(whole + 1, rest.data(), size);
  return !find_constant(owner.image, {whole, size + 1}, std::size_t{4} << 20).empty();
}

/// An allocator that is linked into a program exports the standard names only. Its messages tell.
inline bool holds_allocator(const object& owner, const layer& kind) {
  return kind.constant.first != 0 && owner.is_program && owner.defined.contains(malloc_entry) &&
         holds_constant(owner, kind.constant);
}

inline version version_from(const object& owner, const char* function, arena& memory) {
  const char* given = constant_from<const char*>(owner, function);
  return given == nullptr ? version{} : parse_version(memory, given);
}

/// An exported `int`, or 0.
inline int exported_int(const object& owner, const char* name) {
  const address where = find_address(owner.image, name);
  return where == 0 ? 0 : load(*pointer_at<const int>(where));
}

HOOKCHECK_DETAIL_PLAIN_END
