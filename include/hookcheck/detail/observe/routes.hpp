// From slots to routes.
#pragma once

#include "../model/ways.hpp"
#include "../sys/loader.hpp"
#include "hook_variables.hpp"
#include "scopes.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// In three steps, between which `probe/binding.hpp` may make the process show more.
class route_builder {
 public:
  route_builder(snapshot& process, arena& memory, hop_tracer& tracer)
      : process_(process),
        memory_(memory),
        tracer_(tracer),
        scopes_(process, memory),
        libc_hooks_(process, process.libc),
        debug_hooks_(process, first_object(process, glibc_debug_layer)) {
    for (object& caller : process_.objects) {
      if (&caller + 1 != process_.objects.end()) prefetch_slots((&caller)[1].image);
      if (caller.settled) observe_slots(caller, slots_, memory_);
    }
    process_.first_use_cell = libc_hooks_.cell_for(process_.libc, malloc_entry);
    const address break_slot = variable_slot(*process_.libc, "__curbrk");
    process_.break_cell = break_slot == 0 ? 0 : load_word(break_slot);
  }

  /// Places each slot that can go only one way.
  void trace() {
    observe_hook_variables(process_, memory_, tracer_);
    for (unsigned index = 0; index < entry_count; ++index) add_global_route(index);
    for (const slot& import : slots_) {
      if (!place(import)) open_.push(memory_, &import);
    }
  }

  void finish() {
    for (const slot* import : open_) {
      if (!place(*import)) assume_ordinary_binding(*import);
    }
    publish();
    for (unsigned index = 0; index < entry_count; ++index) add_inner_route(index);
  }

  scopes& lookup() { return scopes_; }
  const consulted_hooks& libc_hooks() const { return libc_hooks_; }
  const list<const slot*>& open_slots() const { return open_; }
  bool any_dangles() const { return any_dangles_; }

  /// Whether no slot has shown yet which of the two the loader would take.
  bool is_undecided(const slot& import, const candidates& choice) {
    return choice.inner.owner != nullptr && order_for(import, choice) == order::unknown;
  }

  void read_again(const slot& import) {
    if (!is_unbound(import, target_of(import))) place(import);
  }

 private:
  /// What the slots of one `dlopen` have shown of the order in which it looks names up.
  enum class order : unsigned char { unknown, outer_first, inner_first };

  order& order_for(const slot& import, const candidates& choice) {
    if (orders_ == nullptr) {
      orders_ = static_cast<order*>(memory_.allocate(2 * process_.objects.size()));
      if (orders_ == nullptr) return no_order_;
    }
    // Against a start-up object only RTLD_DEEPBIND wins; against a later one, that being local
    // does.
    const auto root =
        static_cast<std::size_t>(import.caller->opened_with - process_.objects.begin());
    return orders_[2 * root + (choice.outer.owner->opened_with == nullptr ? 0 : 1)];
  }

  /// For when no call may bind the slot.
  order loaders_order(const slot& import, const candidates& choice) const {
    const elf_image* first = searched_first(process_.objects[0].image, import.caller->image,
                                            choice.inner.owner->image, choice.outer.owner->image);
    if (first == nullptr) return order::unknown;
    return first == &choice.inner.owner->image ? order::inner_first : order::outer_first;
  }

  static bool is_unbound(const slot& import, address value) {
    if (import.kind != slot_kind::call) return false;
    const elf_segment* segment = code_segment_at(import.caller, value);
    if (segment == nullptr || value == definition_in(*import.caller, import.entry).where)
      return false;
    return !cpu_is_known || native_cpu.is_lazy_stub(code_in(*import.caller, *segment, value));
  }

  /// A program that is not position-independent and takes a function's address makes its own stub
  /// that address, for every object. Calls then go on through the program's slot.
  const slot* programs_slot_behind(const slot& import, address value) const {
    for (const slot& own : slots_) {
      if (!own.caller->is_program) break;
      if (own.entry == import.entry && own.symbol->st_shndx == SHN_UNDEF &&
          own.caller->image.bias + own.symbol->st_value == value && own.symbol->st_value != 0) {
        return &own;
      }
    }
    return nullptr;
  }

  /// Adds the caller to its route. False if the slot is unbound and could go two ways.
  bool place(const slot& import) {
    const slot* deciding = programs_slot_behind(import, target_of(import));
    if (deciding == nullptr) deciding = &import;
    address value = target_of(*deciding);
    if (value == 0) return true;  // a weak import that nothing defines
    const bool unbound = is_unbound(*deciding, value);
    if (unbound ||
        (deciding->caller->opened_with != nullptr && scopes_.contested(import.entry_index))) {
      const candidates choice = scopes_.resolve(*deciding);
      if (choice.inner.owner != nullptr) {
        order& known = order_for(*deciding, choice);
        if (value == choice.outer.where) known = order::outer_first;
        if (value == choice.inner.where) known = order::inner_first;
        const order taken =
            unbound && process_.is_ending ? loaders_order(*deciding, choice) : known;
        if (unbound && taken == order::unknown) return false;
        if (unbound) value = taken == order::inner_first ? choice.inner.where : choice.outer.where;
      } else if (unbound) {
        value = choice.outer.where;
      }
    }
    if (value != 0)
      add_caller(import.entry_index, value, import.caller, import.kind == slot_kind::pointer);
    return true;
  }

  void assume_ordinary_binding(const slot& import) {
    const candidates choice = scopes_.resolve(import);
    const bool global = choice.outer.owner->opened_with == nullptr;
    add_caller(import.entry_index, global ? choice.outer.where : choice.inner.where, import.caller,
               false);
    leave_unchecked(process_, memory_,
                    format(memory_, "whether {} binds to its own libraries first",
                           {import.caller->opened_with->name}),
                    format(memory_,
                           "it has not called {} yet, and no harmless call shows where that leads; "
                           "run with LD_BIND_NOW=1",
                           {label_of(import.entry)}));
  }

  void add_global_route(unsigned index) {
    const definition first = scopes_.global(index);
    if (first.owner == nullptr || !first.owner->settled) return;
    // A program calls its own definitions directly, without a slot.
    const bool own = first.owner->is_program && !has(known_entries.all[index], libc_alias);
    add_caller(index, first.where, own ? first.owner : nullptr, false);
  }

  [[gnu::noinline]] void add_caller(unsigned index, address target, const object* caller,
                                    bool only_definitions) {
    route* way = nullptr;
    for (route& known : routes_[index]) {
      if (first_hop(known).target == target) way = &known;
    }
    if (way == nullptr) way = add_route(index, target, only_definitions);
    if (way == nullptr || caller == nullptr) return;
    // An allocator's calls to itself bring it nobody's blocks.
    if (passes_through(*way, caller) && is_layers_library(*caller)) return;
    if (way->callers.empty() || way->callers[way->callers.size() - 1] != caller) {
      way->callers.push(memory_, caller);
    }
  }

  route* add_route(unsigned index, address target, bool only_definitions) {
    const entry_id entry = known_entries.all[index];
    const object* owner = object_at(process_, target);
    const elf_symbol* symbol =
        owner == nullptr ? nullptr : find_symbol(owner->image, entry->symbol);
    const bool named = symbol != nullptr && (owner->image.bias + symbol->st_value == target ||
                                             (symbol->st_info & 0xf) == STT_GNU_IFUNC);
    if (!named && only_definitions) return nullptr;
    hop first = tracer_.locate(named ? mechanism::symbol : mechanism::got, target);
    first.function_size = named && (symbol->st_info & 0xf) == STT_FUNC ? symbol->st_size : 0;
    route way{};
    way.entry = entry;
    way.entry_index = index;
    if (!way.hops.reserve(memory_, 1)) return nullptr;
    tracer_.follow(way, first);
    follow_hook_variable(process_, debug_hooks_, way, tracer_);
    follow_hook_variable(process_, libc_hooks_, way, tracer_);
    any_dangles_ = any_dangles_ || last_hop(way).state == reach::dangling;
    routes_[index].push(memory_, way);
    return memory_.exhausted() ? nullptr : routes_[index].end() - 1;
  }

  /// libc calls its own mapping functions without a slot, and a wrapper finds them by name. So does
  /// a wrapper of a device's driver.
  void add_inner_route(unsigned index) {
    const entry_id entry = known_entries.all[index];
    if (family_of(entry) == family::mapping || entry == malloc_entry || entry == free_entry)
      add_inner_route(index, *process_.libc);
    if (family_of(entry) != family::device || routes_[index].empty()) return;
    for (const object& each : process_.objects) {
      if (each.settled && layer_of(&each).driver_call != nullptr) add_inner_route(index, each);
    }
  }

  void add_inner_route(unsigned index, const object& owner) {
    const address own = definition_in(owner, known_entries.all[index]).where;
    if (own == 0) return;
    for (const route& known : routes_[index]) {
      if (first_hop(known).how == mechanism::symbol && first_hop(known).owner == &owner) return;
    }
    if (const route* way = add_route(index, own, true)) process_.inner_routes.push(memory_, *way);
  }

  void publish() {
    std::size_t count = 0;
    for (const list<route>& ways : routes_) count += ways.size();
    if (!process_.routes.reserve(memory_, count)) return;
    for (list<route>& ways : routes_) {
      route* usual = ways.begin();
      for (route& way : ways) {
        const bool shared = !way.callers.empty() && way.callers[0]->opened_with == nullptr;
        if (shared && (usual->callers.empty() || way.callers[0] < usual->callers[0])) usual = &way;
      }
      for (route& way : ways) {
        way.usual = &way == usual;
        process_.routes.push(memory_, way);
      }
    }
  }

  snapshot& process_;
  arena& memory_;
  hop_tracer& tracer_;
  scopes scopes_;
  consulted_hooks libc_hooks_;
  consulted_hooks debug_hooks_;
  list<slot> slots_;
  list<const slot*> open_;
  list<route> routes_[entry_count];
  order* orders_ = nullptr;
  order no_order_ = order::unknown;
  bool any_dangles_ = false;
};

HOOKCHECK_DETAIL_PLAIN_END
