// The guard runs every correct program. The program alone is the oracle.
#include <support/expect.hpp>

#include "programs.hpp"

using namespace guard_tests;
using support::fixture;
using support::preload;

namespace {

const std::string correct = folder + "correct_program ";
const std::string guarded = support::command + "run --guard -- ";
const std::string recent_allocators = support::conda + "/allocators/lib/";

/// A finding that is `ignored` is true, and not the subject here. One is mimalloc's misalignment.
void expect_as_alone(const std::string& library, const std::string& command,
                     const std::string& ignored = "misaligned-allocation") {
  const std::string setup = "export EF_DISABLE_BANNER=1\n" + preload({library});
  const outcome alone = expect_clean(setup, command);
  const std::string quiet = "\nexport HOOKCHECK_IGNORE=" + ignored + "\n";
  for (const std::string& depth : {on, thorough, off})
    CHECK(expect_clean(setup + quiet + depth, guarded + command).out == alone.out);
}

}  // namespace

TEST_CASE("a plugin that binds past the guard exchanges blocks and objects with its host") {
  const std::string scenario = GENERATE("exchange-blocks ", "exchange-objects ", "outlive-plugin ");
  const std::string plugin = fixture(GENERATE("exchanging_plugin", "private_runtime_plugin"));
  expect_as_alone("", correct + scenario + plugin + GENERATE(" deep", ""));
}

TEST_CASE("a program with its own C++ runtime, as gcc's compilers are, runs over any allocator") {
  expect_as_alone(GENERATE(std::string{}, support::jemalloc, support::mimalloc),
                  folder + "own_runtime exchange-objects " + fixture("exchanging_plugin"));
}

TEST_CASE("the bugs of such a process are still named") {
  expect_violation(
      "double-free", on,
      guarded + correct + "free-twice-in-plugin " + fixture("exchanging_plugin") + " deep");
  expect_violation("mismatched-free", on,
                   guarded + correct + "delete-own-malloc " + fixture("private_runtime_plugin"));
  expect_violation("mismatched-free", on,
                   guarded + correct + "free-own-new " + fixture("exchanging_plugin"));
}

TEST_CASE("Python frees through libc's own handle, and opens its modules with RTLD_DEEPBIND") {
  expect_as_alone("", R"(/usr/bin/python3 -c '
import os, sys
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_DEEPBIND)
import ctypes, bz2, decimal
libc = ctypes.CDLL("libc.so.6")
libc.strdup.restype = ctypes.c_void_p
libc.free(ctypes.c_void_p(libc.strdup(b"x")))
print(len(bz2.compress(b"x" * 999)), decimal.Decimal(1) / 7)')");
}

TEST_CASE("an allocator or tracer whose entry points call each other is served and guarded") {
  const std::string library =
      GENERATE(fixture("self_calling_wrapper"), std::string{"libefence.so.0"});
  const std::string setup = "export EF_DISABLE_BANNER=1\n";
  expect_clean(setup + preload({library}), correct + "whole-family");
  const std::string both = setup + preload({folder + "libguard_preload.so", library}) + "\n";
  for (const std::string& depth : {on, thorough, off})
    expect_clean(both + depth, correct + "whole-family");
  expect_violation("overflow", both, correct + "overflow");
}

TEST_CASE("an allocator's other names take guarded blocks") {
  expect_as_alone(GENERATE(std::string{}, support::jemalloc, support::tcmalloc, support::mimalloc,
                           support::tbbmalloc),
                  correct + "other-names");
}

TEST_CASE("free_sized takes guarded blocks, and its size is checked", "[all]") {
  const std::string library =
      recent_allocators + GENERATE("libjemalloc.so.2", "libtcmalloc_minimal.so.4");
  // That jemalloc lacks `aligned_alloc`.
  expect_as_alone(library, correct + "sized-frees", "split-heap");
  expect_violation("mismatched-free", "export HOOKCHECK_IGNORE=split-heap\n" + preload({library}),
                   guarded + correct + "wrong-size");
}

TEST_CASE("where the standard leaves a choice, the guard answers as the allocator beneath") {
  expect_as_alone(GENERATE(std::string{}, support::jemalloc, support::tcmalloc, support::mimalloc,
                           support::tbbmalloc),
                  correct + "open-questions");
}

TEST_CASE("a freed block may have pages that are closed, or kept from children") {
  expect_as_alone("", correct + GENERATE("closed-pages", "pages-kept-from-children"));
}

TEST_CASE("a path in a violation stays text") {
  const support::scratch place;
  const std::string path = support::shell_quote(place.path + "/\x1b[2J\nred");
  const outcome done =
      expect_violation("overflow", "cp " + correct + path, guarded + path + " overflow");
  CHECK(contains(done.err, "\\x1b[2J\\x0ared"));
  CHECK_FALSE(contains(done.err, "\x1b"));
}
