// Which code is the program's own, and which is the system's or a test framework's.
#pragma once

#include "../stack/names.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Those through which a program's own `new` or `allocate` reaches `malloc`.
inline constexpr text allocating_runtimes =
    "libstdc++* libc++* libifcore* libintlc* libflang* libFortranRuntime* libnvf* libnvc*";

inline constexpr text loaders = "ld-* ld64*";

/// They allocate nothing for a program, except in `omp_alloc` and its like.
inline constexpr text thread_runtimes = "libgomp* libomp* libiomp* libnvomp* libcraymp*";

/// Wherever a site or a package has put them.
inline constexpr text known_system_libraries =
    "libc.so* libc-2* libm.so* libpthread* libdl* librt* libnss* libgcc_s* libgfortran* "
    "libmpi.* libmpi_* libmpich* libmpifort* libmpicxx* libopen_mpi* libopen-pal* libopen-rte* "
    "libprrte* libpmi* mca_* libmca_* libuc* libfabric* libpsm* libibverbs* libmlx* libhcoll* "
    "libhwloc* libevent* libcuda* libamdhip* libhsa* libze_* libhookcheck*";

/// Whether the system's packages have installed the file.
inline bool is_of_system_package(text path) {
  return matches("/lib/* /lib64/* /usr/lib/* /usr/lib64/* /bin/* /usr/bin/*", path);
}

/// A program that is itself from a package keeps its own code in such libraries too.
inline bool is_system_library(text path, bool is_program_packaged) {
  const text name = file_name(path);
  const bool is_known = matches(known_system_libraries, name) ||
                        matches(allocating_runtimes, name) || matches(thread_runtimes, name) ||
                        matches(loaders, name);
  return is_known || (!is_program_packaged && is_of_system_package(path));
}

/// "5Catch6Config..." for `_ZNK5Catch6Config...`; empty if the symbol is not mangled.
inline text outermost_scope(text symbol) {
  return starts_with(symbol, "_Z") ? after(symbol, symbol.find_first_not_of("_ZNKL")) : text{};
}

inline bool is_of_test_framework(text symbol) {
  return matches("5Catch* 7testing* 7doctest* 5boost9unit_test* 5boost10test_tools* 7CppUnit*",
                 outermost_scope(symbol));
}

/// A template of the framework that makes a fixture or calls a test, whose code may be inlined in
/// it.
inline bool is_runner_of_test(text symbol) {
  return is_of_test_framework(symbol) &&
         has_part("TestFactory TestInvokerAsMethod TestInvokerFixture", symbol);
}

/// One that calls a mock's action or a benchmark, and also allocates for itself.
inline bool is_runner_of_callback(text symbol) {
  return is_of_test_framework(symbol) && has_part("FunctionMocker Action 9Benchmark", symbol);
}

/// Catch2 keeps the values of a `GENERATE` for the test's next run. That code is inlined into the
/// test, so its objects are known by their types.
inline constexpr text generator_types = "N5Catch10Generators";

/// A template of the standard library, other than one into which a program's lambda is inlined.
inline bool is_standard_template(text symbol) {
  const text scope = outermost_scope(symbol);
  return matches("St* Sa* Ss* Sb* 9__gnu_cxx* nw* na*", scope) &&
         !matches("St17_Function_handler* St6thread11_State_impl*", scope);
}

/// What a runtime keeps for itself, for one that is linked into the program.
inline bool is_of_runtime_cache(text symbol) {
  return matches("gomp_* GOMP_* __kmp* __cxa_thread_atexit* __cxa_get_globals", symbol) ||
         matches("St11__use_cache* St16__numpunct_cache* St6locale* St8ios_base13_M_grow_words*",
                 outermost_scope(symbol));
}

inline bool allocates_exception(text symbol) { return matches("__cxa_allocate_*", symbol); }

inline bool allocates_for_caller(text symbol) { return matches("omp_*alloc* kmp_*alloc*", symbol); }

HOOKCHECK_DETAIL_COLD_END
