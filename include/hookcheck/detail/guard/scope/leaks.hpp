// Which of the blocks that a scope has left are leaks. That depends on whose code has made a block.
#pragma once

#include "../../arch/registers.hpp"
#include "../../layers/system_libraries.hpp"
#include "../../stack/symbols.hpp"
#include "../blocks/address_tree.hpp"
#include "../locks.hpp"
#include "../usage/census.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

enum class maker : unsigned char {
  unknown,
  program,  ///< a leak
  library,  ///< a leak unless a library holds it: `strdup` makes one, and `printf` keeps its own
  keeper,   ///< no leak: the test framework, the runtime of threads or the loader
  thrower,  ///< no leak, and nor is what it holds: an exception that ends the test
};

[[gnu::noinline]] inline maker find_maker(const process_state& state,
                                          const return_addresses& calls) {
  maker found = maker::program;
  for (const address call : range<address>{calls.at, calls.size}) {
    const code_place place = place_of_code(call - 1);
    const text file = file_name(place.object);
    // The program's parallel region may end with a jump to the allocator.
    const bool is_region =
        call == calls.at[0] && matches(thread_runtimes, file) && follows_call_by_register(call);
    if (is_region || allocates_for_caller(place.symbol)) return maker::program;
    if (allocates_exception(place.symbol)) return maker::thrower;
    if (is_runner_of_test(place.symbol)) break;
    if (is_runner_of_callback(place.symbol)) return maker::library;
    if (is_of_test_framework(place.symbol) || is_of_runtime_cache(place.symbol) ||
        matches(thread_runtimes, file) || matches(loaders, file))
      return maker::keeper;
    if (is_system_library(place.object, state.is_program_packaged)) {
      found = maker::library;
    } else if (!is_standard_template(place.symbol)) {
      break;
    }
  }
  return found;
}

/// It asks the loader, so no lock of the guard's may be held.
inline maker maker_of(const process_state& state, stack_id id) {
  stored_stack* stack = state.stacks.find(id);
  if (stack == nullptr) return maker::program;
  if (load(stack->maker) == 0)
    store(stack->maker, static_cast<unsigned char>(find_maker(state, stack->calls)));
  return static_cast<maker>(load(stack->maker));
}

/// The word at `where`, or 0 if that cannot be read.
inline address word_if_readable(address where) {
  return where % 8 == 0 && can_read_byte(where) ? peek(where) : 0;
}

/// By the name in its `type_info`, which lies before the functions in its virtual table.
inline bool is_generator_object(address user, std::size_t size) {
  const address table = size < 8 ? 0 : word_if_readable(user);
  const address name = word_if_readable(word_if_readable(table - 8) + 8);
  if (!can_read_byte(name) || !can_read_byte(name + generator_types.size())) return false;
  // A star marks a type that is local to its file.
  const address start = peek_byte(name) == '*' ? name + 1 : name;
  for (std::size_t index = 0; index < generator_types.size(); ++index) {
    if (static_cast<char>(peek_byte(start + index)) != generator_types[index]) return false;
  }
  return true;
}

/// One search. It reads other memory only if some block may be a leak.
class leak_search : pinned {
 public:
  leak_search(process_state& state, unsigned depth) : state_(state), depth_(depth) {}

  /// False if memory is exhausted.
  bool run(census& leaks) {
    const private_access access;
    {
      const stop_the_world pause{state_};
      for_each_block(
          state_, [this](record seen) { return is_left(seen); },
          [&](const block& it) {
            left_.push(memory_, {it.user, it.size, it.stack()});
          });
    }
    for (left_block& each : left_) {
      each.made_by = maker_of(state_, each.stack);
      each.keeps_all = each.made_by == maker::thrower || is_generator_object(each.begin, each.size);
      each.is_kept = each.made_by == maker::keeper || each.keeps_all;
      if (!each.is_kept || each.keeps_all) insert(doubtful_, each);
    }
    if (doubtful_ != nullptr) find_holders();
    const stop_the_world pause{state_};
    for (const left_block& each : left_) {
      if (!each.is_kept) count_block(state_, leaks, each.stack, each.size);
    }
    finish_census(state_, leaks);
    return !memory_.exhausted();
  }

 private:
  struct left_block {
    address begin;
    std::size_t size;
    stack_id stack;
    maker made_by = maker::unknown;
    bool is_kept = false;
    bool keeps_all = false;       ///< that it holds, whoever has made that
    left_block* below = nullptr;  ///< in the tree of the doubtful ones
    left_block* above = nullptr;
  };

  /// A block that has a pointer to a doubtful one.
  struct holding {
    left_block* held;
    const left_block* holder;  ///< null unless that is doubtful too
    stack_id holders_stack;
  };

  /// A library's own records are small, and the program's arrays would take long to read.
  static constexpr std::size_t largest_holder = std::size_t{256} << 10;

  bool is_left(record seen) const {
    return is_live(state_in(seen)) && scope_field.in(seen) >= depth_;
  }

  /// Aligned memory is known by a pointer into it.
  left_block* doubtful_at(address where) const {
    left_block* found = last_up_to(doubtful_, where);
    return found != nullptr && where - found->begin < larger(found->size, 1) ? found : nullptr;
  }

  /// Calls `visit(left_block&, pointer)` for each pointer to a doubtful block in the memory.
  template <class Visit>
  void for_each_pointer(address begin, std::size_t size, bool may_be_closed, Visit visit) const {
    for (address at = round_up(begin, 8); at + 8 <= begin + size; at += 8) {
      if (may_be_closed && (at < begin + 8 || at % least_page == 0) && !can_read_byte(at)) return;
      if (left_block* held = doubtful_at(peek(at))) visit(*held, peek(at));
    }
  }

  /// For a block that a library points to. That does not excuse one of the program's.
  static void keep(left_block& held, address /*pointer*/) {
    held.is_kept = held.is_kept || held.made_by == maker::library;
  }

  /// Static thread-local storage lies as far from each thread's handle as from this one's.
  void keep_from_threads(address own, std::size_t size) {
    const auto self = static_cast<address>(::pthread_self());
    for_each_pointer(own, size, true, keep);
    if (larger(own, self) - smaller(own, self) > largest_holder) return;
    for_each_record(state_, [&](const thread_record& each) {
      if (!load(each.has_ended))
        for_each_pointer(static_cast<address>(load(each.handle)) + own - self, size, true, keep);
    });
  }

  void keep_from_libraries() {
    any_loaded_object([&](const dl_phdr_info& info, const elf_image& image) {
      if (info.dlpi_name == nullptr ||
          !is_system_library(info.dlpi_name, state_.is_program_packaged))
        return false;
      const range<address> variables = variables_of(image, true);
      const bool is_of_libc = is_libc(image);
      for_each_pointer(address_of(variables.begin()), variables.size() * sizeof(address), true,
                       [=](left_block& held, address pointer) {
                         // `strtok` remembers a place within the program's string.
                         if (!is_of_libc || pointer == held.begin) keep(held, pointer);
                       });
      // From 2.34 on glibc keeps some buffers in a thread's descriptor, and tells debuggers its
      // size.
      if (const address size = find_address(image, "_thread_db_sizeof_pthread"))
        keep_from_threads(static_cast<address>(::pthread_self()),
                          *pointer_at<const unsigned>(size));
      const elf_segment* storage = segment_of_type(image, PT_TLS);
      if (storage != nullptr && info.dlpi_tls_data != nullptr)
        keep_from_threads(address_of(info.dlpi_tls_data), storage->p_memsz);
      return false;
    });
  }

  list<holding> find_holdings() {
    list<holding> all;
    const stop_the_world pause{state_};
    for_each_block(
        state_, [](record seen) { return is_live(state_in(seen)); },
        [&](const block& it) {
          if (it.size > largest_holder) return;
          const left_block* holder = doubtful_at(it.user);
          for_each_pointer(it.user, it.size, it.size >= least_page || it.alignment >= least_page,
                           [&](left_block& held, address /*pointer*/) {
                             all.push(memory_, {&held, holder, it.stack()});
                           });
        });
    return all;
  }

  /// A library holds what its variables lead to, and what its other blocks or the framework's do.
  void find_holders() {
    keep_from_libraries();
    const list<holding> all = find_holdings();
    for (bool has_changed = true; has_changed;) {
      has_changed = false;
      for (const holding& each : all) {
        left_block& held = *each.held;
        if (held.is_kept) continue;
        if (each.holder != nullptr && each.holder->keeps_all) {
          held.is_kept = held.keeps_all = true;
        } else if (held.made_by == maker::library) {
          held.is_kept = each.holder != nullptr
                             ? each.holder->is_kept
                             : maker_of(state_, each.holders_stack) != maker::program;
        }
        has_changed = has_changed || held.is_kept;
      }
    }
  }

  process_state& state_;
  unsigned depth_;
  arena memory_;
  list<left_block> left_;
  left_block* doubtful_ = nullptr;
};

HOOKCHECK_DETAIL_COLD_GUARD_END
