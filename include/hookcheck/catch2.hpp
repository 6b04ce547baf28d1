// Matchers and a guard scope for Catch2, version 2 or 3. Where both are installed, include Catch2
// first.
#pragma once

#if !defined(TWOBLUECUBES_SINGLE_INCLUDE_CATCH_HPP_INCLUDED) && __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers.hpp>
#define HOOKCHECK_DETAIL_MATCHER Catch::Matchers::MatcherBase
#else
#ifndef TWOBLUECUBES_SINGLE_INCLUDE_CATCH_HPP_INCLUDED
#include <catch2/catch.hpp>
#endif
#define HOOKCHECK_DETAIL_MATCHER Catch::MatcherBase
#endif

#include <mutex>
#include <string>
#include <utility>

#include "guard.hpp"
#include "hookcheck.hpp"

HOOKCHECK_DETAIL_RELEASE_BEGIN
namespace catch2 {

/// Matches a `report`. A failed match prints the whole report, findings included.
class report_matcher : public HOOKCHECK_DETAIL_MATCHER<report> {
 public:
  bool match(const report& made) const override { return test_(made, subject_); }
  std::string describe() const override { return claim_ + subject_; }

 private:
  using test = bool(const report&, const std::string&);
  friend report_matcher is_clean();
  friend report_matcher has_finding(std::string id);
  friend report_matcher has_live_layer(std::string id);

  report_matcher(const char* claim, std::string subject, test* holds)
      : claim_(claim), subject_(std::move(subject)), test_(holds) {}

  const char* claim_;
  std::string subject_;
  test* test_;
};

inline report_matcher is_clean() {
  return {"has no error and no warning", "", [](const report& made, const std::string&) {
            return made.errors() + made.warnings() == 0;
          }};
}

/// An id that no finding has fails the test, or a negated match could never fail.
inline report_matcher has_finding(std::string id) {
  if (detail::rule_named(id) == nullptr) FAIL("hookcheck has no finding '" << id << "'");
  return {"has the finding ", std::move(id),
          [](const report& made, const std::string& wanted) { return made.has_finding(wanted); }};
}

inline report_matcher has_live_layer(std::string id) {
  return {"has the live layer ", std::move(id),
          [](const report& made, const std::string& wanted) { return made.is_live(wanted); }};
}

/// While it lives, a guard violation on any thread does not abort. At its end, each violation fails
/// the test, and so does ending with more guarded blocks than it began with. It warns if it has
/// seen no guarded block at all. Scopes may nest.
class __attribute__((visibility("default"))) guard_scope {
 public:
  guard_scope() : outer_(swap_innermost(this)), handler_(guard::set_violation_handler(record)) {}
  guard_scope(const guard_scope&) = delete;
  guard_scope& operator=(const guard_scope&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): FAIL_CHECK throws only under --abort
  ~guard_scope() {
    guard::verify();
    const guard::usage now = guard::current_usage();
    const bool has_guarded = detail::wrappers::end_scope(scope_);
    const detail::text leaks = now.live_blocks > start_.live_blocks
                                   ? detail::wrappers::describe_leaks(leak_memory_, scope_)
                                   : "";
    guard::set_violation_handler(handler_);
    swap_innermost(outer_);
    for (const detail::text violation : violations_) fail(std::string{violation});
    if (memory_.exhausted()) fail("hookcheck: a guard violation, and no memory to describe it");
    if (now.live_blocks > start_.live_blocks) {
      const std::size_t bytes =
          now.live_bytes > start_.live_bytes ? now.live_bytes - start_.live_bytes : 0;
      fail("hookcheck: leaked " + std::to_string(bytes) + " bytes in " +
           std::to_string(now.live_blocks - start_.live_blocks) + " guarded block(s)" +
           std::string{leaks});
    }
    if (!has_guarded) {
      WARN(
          "hookcheck: this guard_scope guarded nothing. Unless the guard is off, include "
          "<hookcheck/guard_new.hpp> or <hookcheck/guard_malloc.hpp> in one source file");
    }
  }

 private:
  static void fail(const std::string& message) {
#ifdef __cpp_exceptions
    try {
      FAIL_CHECK(message);
    } catch (const Catch::TestFailureException&) {
      // The failure is recorded, and a destructor cannot pass on the request to stop.
    }
#else
    FAIL_CHECK(message);
#endif
  }

  static guard_scope* swap_innermost(guard_scope* scope) {
    const std::lock_guard<std::mutex> held{lock_};
    return std::exchange(innermost_, scope);
  }

  /// Catch2 cannot be called from another thread, and the heap is what is being counted.
  static void record(const guard::violation& fault) {
    const std::lock_guard<std::mutex> held{lock_};
    if (innermost_ == nullptr) return;
    innermost_->violations_.push(innermost_->memory_,
                                 detail::copy(innermost_->memory_, fault.report));
  }

  static inline std::mutex lock_;
  static inline guard_scope* innermost_ = nullptr;
  detail::arena memory_;
  detail::arena leak_memory_;
  detail::list<detail::text> violations_;
  guard_scope* outer_;
  guard::violation_handler handler_;
  guard::usage start_ = guard::current_usage();
  detail::guarded::scope_start scope_ = detail::wrappers::begin_scope();
};

}  // namespace catch2
HOOKCHECK_DETAIL_RELEASE_END

#undef HOOKCHECK_DETAIL_MATCHER
