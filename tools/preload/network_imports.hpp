// Giving each importer of a network call the definition that it would have got without us. Python's
// packages each bring a copy of UCX or libfabric, and a context works only in the copy that made
// it.
//
// The loader binds them all to one wrapper, and after a tail call the return address does not say
// whose slot led there. So before each `dlopen`, and at each such call, the slots that hold the
// wrapper are pointed to one that knows their definition. The oldest slot that still holds it is
// then the caller's, which has just been bound lazily, or was loaded with the caller.
#pragma once

#include <hookcheck/detail/observe/objects.hpp>
#include <hookcheck/detail/sys/overwrite.hpp>
#include <utility>

#include "network_calls.hpp"

#define FOR_EACH_NETWORK_CALL(USE)                             \
  USE(ucp_init_version, "HOOKCHECK_WRAPPED", nullptr, open_by) \
  USE(fi_fabric, "FABRIC_1.1", "FABRIC_1.1", open_fabric)      \
  USE(fi_fabric2, "FABRIC_1.8", "FABRIC_1.8", open_fabric)

#define DECLARE(name, ...) extern "C" hookcheck::detail::network::any_call hookcheck_wrap_##name;
FOR_EACH_NETWORK_CALL(DECLARE)
#undef DECLARE

HOOKCHECK_DETAIL_BEGIN
namespace network {

struct wrapped_call {
  const char* name;
  const char* version;
  any_call* wrapper;
  int (*open)(address function, address, address, address, address, address);
  address definitions[8];  ///< those that a slot has been bound for
};

#define DESCRIBE(name, version, wanted, open) {#name, wanted, hookcheck_wrap_##name, open, {}},
inline wrapped_call wrapped_calls[] = {FOR_EACH_NETWORK_CALL(DESCRIBE)};
#undef DESCRIBE

template <std::size_t Call, std::size_t Copy>
int call_copy(address first, address second, address third, address fourth, address fifth) {
  return wrapped_calls[Call].open(wrapped_calls[Call].definitions[Copy], first, second, third,
                                  fourth, fifth);
}

/// When all copies are taken, the importer gets the definition itself.
template <std::size_t Call, std::size_t Copy = 0>
address wrapper_for(address definition) {
  if constexpr (Copy == std::size(wrapped_calls[Call].definitions)) {
    return definition;
  } else {
    address& known = wrapped_calls[Call].definitions[Copy];
    if (known == 0) known = definition;
    return known == definition ? address_of(&call_copy<Call, Copy>)
                               : wrapper_for<Call, Copy + 1>(definition);
  }
}

/// The loaded objects, and those behind us that define one call.
class definers {
 public:
  explicit definers(const wrapped_call& call) : call_(call) {
    any_loaded_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
      objects_.push(memory_, image);
      return false;
    });
    any_later_object([&](const dl_phdr_info& /*info*/, const elf_image& image) {
      if (find_symbol(image, call.name, call.version) != nullptr) definers_.push(memory_, image);
      return false;
    });
  }

  bool empty() const { return definers_.empty(); }
  range<elf_image> objects() const { return objects_; }

  /// The loader must be paused.
  address definition_for(const elf_image& importer) const {
    const elf_image* first = definers_.begin();
    for (const elf_image& other : definers_) {
      if (&other != first && searched_first(objects_[0], importer, *first, other) == &other)
        first = &other;
    }
    return definition_in(*first);
  }

  address first_definition() const { return definition_in(definers_[0]); }

 private:
  address definition_in(const elf_image& image) const {
    return image.bias + find_symbol(image, call_.name, call_.version)->st_value;
  }

  const wrapped_call& call_;
  arena memory_;
  list<elf_image> objects_;
  list<elf_image> definers_;
};

/// Binds the slots of the `count` newest objects. Returns the definition for the oldest slot, or
/// for the object at `caller` if the wrapper's address was copied from a slot in time; else 0.
template <std::size_t Call>
address bind_slots(std::size_t count, address caller) {
  const definers known{wrapped_calls[Call]};
  if (known.empty()) return 0;
  address oldest = 0;
  const elf_image* calling = known.objects().begin();
  for (const elf_image& image : known.objects()) {
    if (segment_at(image, caller) != nullptr) calling = &image;
    if (static_cast<std::size_t>(known.objects().end() - &image) > count ||
        segment_at(image, address_of(wrapped_calls)) != nullptr)
      continue;
    any_slot(image, [&](const char* name, address cell) {
      if (!same(name, wrapped_calls[Call].name) ||
          load_word(cell) != address_of(wrapped_calls[Call].wrapper))
        return false;
      const address definition = known.definition_for(image);
      if (oldest == 0) oldest = definition;
      write_word(image, cell, wrapper_for<Call>(definition));
      return false;
    });
  }
  return oldest != 0 ? oldest : known.definition_for(*calling);
}

inline bool holds_wrapper(const elf_image& image) {
  return any_slot(image, [](const char* /*name*/, address cell) {
    const address target = load_word(cell);
    for (const wrapped_call& call : wrapped_calls) {
      if (target == address_of(call.wrapper)) return true;
    }
    return false;
  });
}

inline void bind_new_importers() {
  static unsigned long long loads_seen = 0;
  const loader_pause loader;
  if (!loader.holds()) return;
  arena memory;
  const list<dl_phdr_info> loaded = list_loaded(memory);
  if (loaded.empty()) return;
  const unsigned long long loads = loaded[0].dlpi_adds;
  const auto count = static_cast<std::size_t>(loads - std::exchange(loads_seen, loads));
  for (std::size_t back = 1; back <= count && back <= loaded.size(); ++back) {
    if (!holds_wrapper(read_image(loaded[loaded.size() - back]))) continue;
    bind_slots<0>(count, 0);
    bind_slots<1>(count, 0);
    bind_slots<2>(count, 0);
    return;
  }
}

template <std::size_t Call>
address definition_for_call(address caller) {
  const errno_keeper keep_errno;
  const loader_pause loader;
  if (loader.holds()) return bind_slots<Call>(SIZE_MAX, caller);
  // A constructor may be waiting for this very call. The scopes cannot be read meanwhile.
  const definers known{wrapped_calls[Call]};
  return known.empty() ? 0 : known.first_definition();
}

}  // namespace network
HOOKCHECK_DETAIL_END

#define NUMBER(name, ...) network_call_##name,
enum : std::size_t { FOR_EACH_NETWORK_CALL(NUMBER) };
#undef NUMBER

#define WRAP_NETWORK_CALL(name, version, wanted, open)                              \
  extern "C" int hookcheck_wrap_##name(std::uintptr_t first, std::uintptr_t second, \
                                       std::uintptr_t third, std::uintptr_t fourth, \
                                       std::uintptr_t fifth) {                      \
    using namespace hookcheck::detail;                                              \
    const address next = network::definition_for_call<network_call_##name>(         \
        address_of(__builtin_return_address(0)));                                   \
    return network::open(next, first, second, third, fourth, fifth);                \
  }                                                                                 \
  __asm__(".symver hookcheck_wrap_" #name "," #name "@" version);
