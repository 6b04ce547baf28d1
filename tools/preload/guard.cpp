// What `hookcheck run --guard` puts in front of a program's allocator. Its `new` and `delete`
// differ from those of guard_new.hpp in two ways: they stand aside in a program that has any of its
// own, and they fail through the program's C++ runtime.
#include <hookcheck/detail/guard/interpose/replacement.hpp>
#undef HOOKCHECK_DETAIL_REPLACE_NEW
#include <hookcheck/detail/guard/interpose/operators.hpp>
#include <hookcheck/detail/model/entry_points.hpp>
#include <hookcheck/guard_malloc.hpp>

namespace {

using namespace hookcheck::detail;
using namespace hookcheck::detail::guarded;

/// Whether an object before us has an operator, to which the runtime's others would pass calls on.
bool program_has_operators() {
  static int answer = -1;
  if (load(answer) >= 0) return load(answer) != 0;
  bool found = false;
  any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
    if (segment_at(image, address_of(&answer)) != nullptr) return true;
    for (entry_id entry = first_of(family::scalar_new); uses_heap(entry); ++entry) {
      found = found || find_symbol(image, entry_points[entry].symbol) != nullptr;
    }
    return found;
  });
  store(answer, found ? 1 : 0);
  return found;
}

/// The operator that the program would have without us, if it is to have that; else 0.
template <entry_id Entry>
address unguarded() {
  static address next = 0;
  if (!program_has_operators()) return 0;
  if (load(next) == 0) store(next, next_definition(entry_points[Entry].symbol.spelling));
  return load(next);
}

[[gnu::noinline]] void* allocate_again(std::size_t size, std::size_t alignment, origin from,
                                       address site) {
  auto* const get_handler =
      pointer_at<std::new_handler()>(next_definition("_ZSt15get_new_handlerv"));
  while (const std::new_handler handler =
             get_handler == nullptr || errno == EINVAL ? nullptr : get_handler()) {
    handler();
    if (void* memory = allocate_slowly(own_slot(), {size, alignment, from}, site)) return memory;
  }
  if (const address fail = next_definition("_ZSt17__throw_bad_allocv")) pointer_at<void()>(fail)();
  std::abort();
}

template <entry_id Entry>
constexpr origin origin_of = family_of(Entry) == family::scalar_new ||
                                     family_of(Entry) == family::aligned_new
                                 ? origin::scalar_new
                                 : origin::array_new;

// The arguments after the first are an alignment, a size or a tag, as the entry point's signature
// says.
template <entry_id Entry>
[[gnu::always_inline]] inline void* operator_new(std::size_t size, std::size_t second,
                                                 std::size_t third, address site) {
  if (const address next = unguarded<Entry>()) {
    return pointer_at<void*(std::size_t, std::size_t, std::size_t)>(next)(size, second, third);
  }
  const std::size_t alignment = takes_alignment(Entry) ? second : least_alignment;
  void* memory = allocate_for(own_slot(), size, alignment, origin_of<Entry>, false, site);
  constexpr bool throws =
      call_of(Entry) == signature::size || call_of(Entry) == signature::size_alignment;
  return memory == nullptr && throws ? allocate_again(size, alignment, origin_of<Entry>, site)
                                     : memory;
}

template <entry_id Entry>
[[gnu::always_inline]] inline void operator_delete(void* memory, std::size_t second,
                                                   std::size_t third, address site) {
  if (const address next = unguarded<Entry>()) {
    return pointer_at<void(void*, std::size_t, std::size_t)>(next)(memory, second, third);
  }
  constexpr signature call = call_of(Entry);
  constexpr bool sized =
      call == signature::release_size || call == signature::release_size_alignment;
  const std::size_t alignment = family_of(Entry) < family::aligned_new ? least_alignment
                                : sized                                ? third
                                                                       : second;
  delete_block(memory, origin_of<Entry>, sized ? second : not_given, alignment, site);
}

}  // namespace

// Each is declared with three words in registers, of which it reads those that its callers give.
// NOLINTBEGIN(bugprone-macro-parentheses): these are definitions
#define NEW(symbol)                                                                          \
  extern "C" HOOKCHECK_DETAIL_REPLACEMENT void* symbol(std::size_t size, std::size_t second, \
                                                       std::size_t third) {                  \
    return operator_new<entry_named(#symbol)>(size, second, third, HOOKCHECK_DETAIL_CALLER); \
  }
#define DELETE(symbol)                                                                     \
  extern "C" HOOKCHECK_DETAIL_REPLACEMENT void symbol(void* memory, std::size_t second,    \
                                                      std::size_t third) {                 \
    operator_delete<entry_named(#symbol)>(memory, second, third, HOOKCHECK_DETAIL_CALLER); \
  }

// NOLINTEND(bugprone-macro-parentheses)

NEW(_Znwm)
NEW(_ZnwmRKSt9nothrow_t)
NEW(_ZnwmSt11align_val_t)
NEW(_ZnwmSt11align_val_tRKSt9nothrow_t)
NEW(_Znam)
NEW(_ZnamRKSt9nothrow_t)
NEW(_ZnamSt11align_val_t)
NEW(_ZnamSt11align_val_tRKSt9nothrow_t)
DELETE(_ZdlPv)
DELETE(_ZdlPvm)
DELETE(_ZdlPvRKSt9nothrow_t)
DELETE(_ZdlPvSt11align_val_t)
DELETE(_ZdlPvmSt11align_val_t)
DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t)
DELETE(_ZdaPv)
DELETE(_ZdaPvm)
DELETE(_ZdaPvRKSt9nothrow_t)
DELETE(_ZdaPvSt11align_val_t)
DELETE(_ZdaPvmSt11align_val_t)
DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t)
