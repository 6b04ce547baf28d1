// hookcheck: who serves this process's allocation and mapping calls, and whether they conflict.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include "detail/self_check/interface.hpp"
#ifndef HOOKCHECK_DETAIL_COMPILED
#include "detail/self_check/implementation.hpp"
#endif

#pragma GCC visibility push(hidden)
HOOKCHECK_DETAIL_RELEASE_BEGIN

/// The outcome of one inspection. It never changes, is cheap to copy, may be read from any thread,
/// and holds nothing on the program's heap.
class __attribute__((visibility("default"))) report {
 public:
  report(const report& other) noexcept : done_(detail::library::share(other.done_)) {}
  report& operator=(report other) noexcept {
    detail::inspection* mine = done_;
    done_ = other.done_;
    other.done_ = mine;
    return *this;
  }
  ~report() { detail::library::drop(done_); }

  /// True if no finding is an error.
  bool ok() const noexcept { return errors() == 0; }
  explicit operator bool() const noexcept { return ok(); }

  std::size_t errors() const noexcept { return count(severity::error); }
  std::size_t warnings() const noexcept { return count(severity::warning); }

  /// How many things could not be checked. `ok()` says nothing about those.
  std::size_t unchecked() const noexcept { return detail::library::view(done_).unchecked; }

  /// The worst first. They live as long as this report or a copy of it.
  range<finding> findings() const& noexcept { return detail::library::view(done_).findings; }
  range<finding> findings() const&& = delete;

  /// Whether there is a finding such as "split-heap", of any severity.
  bool has_finding(std::string_view id) const noexcept {
    for (const finding& each : findings()) {
      if (each.id == id) return true;
    }
    return false;
  }

  /// Whether calls reach a layer such as "glibc".
  bool is_live(std::string_view layer) const noexcept {
    return detail::library::is_live(done_, layer);
  }

 private:
  friend struct detail::report_access;
  explicit report(detail::inspection* done) noexcept : done_(done) {}

  std::size_t count(severity level) const noexcept { return detail::count_of(findings(), level); }

  detail::inspection* done_;  ///< null if there was no memory for the inspection
};

struct detail::report_access {
  static report adopt(inspection* done) noexcept { return report{done}; }
  static inspection* of(const report& made) noexcept { return made.done_; }

  static std::string render(const report& made, bool json) {
    std::string whole;
    const auto take = [](void* into, std::string_view words) {
      *static_cast<std::string*>(into) = words;
    };
    library::render(made.done_, json, take, &whole);
    return whole;
  }
};

/// Inspects this process as it is now.
inline report inspect() noexcept {
  return detail::report_access::adopt(detail::library::inspect(nullptr));
}

/// As `inspect()`, and also finds the hooks that were overwritten since `earlier`.
inline report inspect(const report& earlier) noexcept {
  return detail::report_access::adopt(detail::library::inspect(detail::report_access::of(earlier)));
}

/// The full report, as `--hookcheck` prints it.
inline std::string to_text(const report& made) {
  return detail::report_access::render(made, false);
}

/// One JSON object, without a newline.
inline std::string to_json(const report& made) { return detail::report_access::render(made, true); }

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             const report& made) {
  return out << to_text(made).c_str();
}

/// Takes the `--hookcheck…` flags out of `argv`, inspects the process, and prints what they and the
/// `HOOKCHECK…` variables ask for. Returns an exit code if the program should stop.
inline std::optional<int> self_check(int& argc, char** argv) noexcept {
  return detail::library::self_check(argc, argv);
}

HOOKCHECK_DETAIL_RELEASE_END
#pragma GCC visibility pop
