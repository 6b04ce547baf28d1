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
  if (!detail::library::is_finding(id)) FAIL("hookcheck has no finding '" << id << "'");
  return {"has the finding ", std::move(id),
          [](const report& made, const std::string& wanted) { return made.has_finding(wanted); }};
}

inline report_matcher has_live_layer(std::string id) {
  return {"has the live layer ", std::move(id),
          [](const report& made, const std::string& wanted) { return made.is_live(wanted); }};
}

/// A `guard::scope` whose violations and leaks fail the test. It warns if it has seen no guarded
/// block at all.
class __attribute__((visibility("default"))) guard_scope {
 public:
  guard_scope() = default;
  guard_scope(const guard_scope&) = delete;
  guard_scope& operator=(const guard_scope&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): FAIL_CHECK throws only under --abort
  ~guard_scope() {
    const guard::scope_result found = scope_.finish();
    if (!found.ok()) fail(found.report);
    if (found.guarded_blocks == 0) WARN(guard::scope::guarded_nothing);
  }

 private:
  static void fail(const char* message) {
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

  guard::scope scope_{};
};

}  // namespace catch2
HOOKCHECK_DETAIL_RELEASE_END

#undef HOOKCHECK_DETAIL_MATCHER
