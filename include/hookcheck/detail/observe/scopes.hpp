// Where the loader would bind a name.
#pragma once

#include "slots.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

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
      unsigned index = 0;  // both lists are in one order
      for (const entry_id entry : each.defined) {
        while (known_entries.all[index] != entry) ++index;
        definers_[index].push(memory, &each);
      }
    }
  }

  /// Whether more than one object defines the entry point of that index.
  bool contested(unsigned index) const { return definers_[index].size() > 1; }

  /// What a new import of it would get. One of libc's names asks for libc's version.
  definition global(unsigned index) const {
    const entry_id entry = known_entries.all[index];
    const object* libc = contested(index) ? process_.libc : nullptr;
    const elf_symbol* symbol = libc == nullptr ? nullptr : find_symbol(libc->image, entry->symbol);
    return first_in(definers_[index], entry,
                    symbol == nullptr ? nullptr : version_of(libc->image, *symbol));
  }

  candidates resolve(const slot& import) {
    if (!contested(import.entry_index))
      return {first_in(definers_[import.entry_index], import.entry, nullptr), {}};
    const char* version = version_of(import.caller->image, *import.symbol);
    if (version == nullptr) version = "";
    candidates found{first_in(definers_[import.entry_index], import.entry, version), {}};
    if (import.caller->opened_with != nullptr) {
      const definition own = first_in(scope_of(*import.caller->opened_with), import.entry, version);
      if (own.owner != found.outer.owner) found.inner = own;
    }
    return found;
  }

 private:
  [[gnu::noinline]] static definition first_in(const list<const object*>& scope, entry_id entry,
                                               const char* version) {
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
  list<const object*> definers_[entry_count];
  list<const object*> scope_;
};

HOOKCHECK_DETAIL_PLAIN_END
