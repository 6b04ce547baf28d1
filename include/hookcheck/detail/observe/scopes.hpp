// Where the loader would bind a name.
#pragma once

#include "../model/snapshot.hpp"
#include "slots.hpp"

HOOKCHECK_DETAIL_BEGIN

struct definition {
  const object* owner = nullptr;
  address where = 0;
  std::size_t size = 0;
};

[[gnu::noinline]] inline definition definition_in(const object& owner, entry_id entry,
                                                  const char* version = nullptr) {
  const elf_symbol* symbol = (owner.defined & bit(entry)) == 0
                                 ? nullptr
                                 : find_symbol(owner.image, entry_points[entry].symbol, version);
  if (symbol == nullptr) return {};
  return {&owner, owner.image.bias + symbol->st_value, symbol->st_size};
}

/// An object opened with `dlopen` looks a name up in the global scope and in its own, and the
/// order depends on flags that the loader does not show: `RTLD_DEEPBIND` and `RTLD_GLOBAL`.
struct candidates {
  definition outer;  ///< the first in load order
  definition inner;  ///< the first in the caller's own scope, if that is another
};

class scopes {
 public:
  scopes(const snapshot& process, arena& memory) : process_(process), memory_(memory) {
    for (const object& each : process.objects) {
      if (each.defined != 0) definers_.push(memory, &each);
      several_ |= any_ & each.defined;
      any_ |= each.defined;
    }
  }

  /// Whether more than one object defines `entry`.
  bool contested(entry_id entry) const { return (several_ & bit(entry)) != 0; }

  /// What a new import of `entry` would get. One of libc's names asks for libc's version.
  definition global(entry_id entry) const {
    const object* libc = contested(entry) ? process_.libc : nullptr;
    const elf_symbol* symbol =
        libc == nullptr ? nullptr : find_symbol(libc->image, entry_points[entry].symbol);
    return first_in(definers_, entry,
                    symbol == nullptr ? nullptr : version_of(libc->image, *symbol));
  }

  candidates resolve(const slot& import) {
    if (!contested(import.entry)) return {first_in(definers_, import.entry, nullptr), {}};
    const char* version = version_of(import.caller->image, *import.symbol);
    if (version == nullptr) version = "";
    candidates found{first_in(definers_, import.entry, version), {}};
    if (import.caller->opened_with != nullptr) {
      const definition own = first_in(scope_of(*import.caller->opened_with), import.entry, version);
      if (own.owner != found.outer.owner) found.inner = own;
    }
    return found;
  }

 private:
  [[gnu::noinline]] definition first_in(const list<const object*>& scope, entry_id entry,
                                        const char* version) const {
    if ((any_ & bit(entry)) == 0) return {};
    for (const object* candidate : scope) {
      const definition found = definition_in(*candidate, entry, version);
      if (found.owner != nullptr) return found;
    }
    return {};
  }

  /// `root` and all that it needs, breadth first. Slots come in load order, so one is kept.
  const list<const object*>& scope_of(const object& root) {
    if (scope_.empty() || scope_[0] != &root) {
      scope_.clear();
      scope_.push(memory_, &root);
      // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile
      for (std::size_t index = 0; index < scope_.size(); ++index) {
        for (const object* needed : scope_[index]->needed) scope_.insert(memory_, needed);
      }
    }
    return scope_;
  }

  const snapshot& process_;
  arena& memory_;
  list<const object*> definers_;
  list<const object*> scope_;
  entry_set any_ = 0;
  entry_set several_ = 0;
};

HOOKCHECK_DETAIL_END
