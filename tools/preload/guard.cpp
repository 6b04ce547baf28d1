// What `hookcheck run --guard` puts in front of a program's allocator.
#include <hookcheck/detail/guard/interpose/operators.hpp>
#include <hookcheck/detail/model/entry_points.hpp>

#include "kept_at_start.hpp"

namespace {

using namespace hookcheck::detail;

/// Whether an object before us has an operator, to which the runtime's others would pass calls on.
bool program_has_operators() {
  static int answer = -1;
  if (load(answer) >= 0) return load(answer) != 0;
  bool found = false;
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    if (segment_at(image, address_of(&answer)) != nullptr) return true;
    for (const entry_point& entry : common_entry_points)
      found = found || (is_operator(&entry) && find_symbol(image, entry.symbol) != nullptr);
    return found;
  });
  store(answer, found ? 1 : 0);
  return found;
}

address next_operator(bool is_array, unsigned traits) {
  const family wanted = (traits & aligned) != 0
                            ? (is_array ? family::aligned_array_new : family::aligned_new)
                            : (is_array ? family::array_new : family::scalar_new);
  entry_id entry = common_entry_points;
  while (family_of(entry) != wanted || (entry->traits | plainest) != (traits | plainest)) ++entry;
  // The C++ runtime's calls the program's plainer one. An allocator's would get past the guard.
  return next_definition(entry->symbol.spelling, "malloc");
}

/// Our operators fail through the program's C++ runtime, and stand aside if it has any of its own.
struct programs_runtime {
  /// We could not catch what a handler throws.
  static std::new_handler new_handler(bool may_throw) {
    const address get = may_throw ? next_definition("_ZSt15get_new_handlerv") : 0;
    return get == 0 ? nullptr : pointer_at<std::new_handler()>(get)();
  }

  [[noreturn]] static void throw_bad_alloc() {
    if (const address fail = next_definition("_ZSt17__throw_bad_allocv"))
      pointer_at<void()>(fail)();
    std::abort();
  }

  template <bool IsArray, class Result, class First, class... Rest>
  static auto unguarded() -> Result (*)(First, Rest...) {
    static address next = 1;  // not looked up yet
    if (!program_has_operators()) return nullptr;
    constexpr unsigned traits = ((std::is_void_v<Result> ? frees : allocates) | ... |
                                 (std::is_pointer_v<Rest> ? nothrow
                                  : std::is_enum_v<Rest>  ? aligned
                                                          : sized));
    if (load(next) == 1) store(next, next_operator(IsArray, traits));
    return pointer_at<Result(First, Rest...)>(load(next));
  }
};

__attribute__((constructor)) void at_start() {
  keep_streams();
  keep_environment();
  keep_arguments();
}

}  // namespace

/// run.cpp calls it. It also sees the `MPI_Abort` of a library that is opened late, as by Python.
extern "C" [[gnu::visibility("default")]] void hookcheck_run_sweep_at_abort() {
  if (guarded::process_state* state = load(guarded::anchor))
    guarded::sweep_at_end(*state, checkpoint::mpi_abort, 0);
}

/// By this run.cpp sees whether the program's `malloc` reaches us.
extern "C" [[gnu::visibility("default")]] std::size_t hookcheck_run_live_blocks() {
  guarded::process_state* state = load(guarded::anchor);
  return state == nullptr ? 0 : guarded::usage_of(*state).live_blocks;
}

#define HOOKCHECK_DETAIL_RUNTIME programs_runtime
#include <hookcheck/guard_malloc.hpp>
