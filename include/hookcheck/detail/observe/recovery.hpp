// Whether a fault handler lets the process go on, as far as its code shows.
#pragma once

#include "../layers/printing_handlers.hpp"
#include "../sys/functions.hpp"
#include "../sys/relocations.hpp"
#include "hops.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Looks for the calls by which a handler mends a fault or leaves it behind. It tries each byte as
/// an instruction: a false one does not lead to the very start of a function, or to such a slot.
class recovery_search {
 public:
  recovery_search(const object& owner, arena& memory) : owner_(owner), memory_(memory) {
    any_slot(owner.image, [&](const char* name, address cell) {
      if (matches("mprotect pkey_mprotect", name)) opening_.push(memory, cell);
      if (matches("mmap mmap64", name)) mapping_.push(memory, cell);
      if (matches("siglongjmp longjmp _longjmp __longjmp_chk setcontext", name))
        jumping_.push(memory, cell);
      return false;
    });
  }

  recovery from(address handler) {
    constexpr int deepest = 2;
    functions_.push(memory_, handler);
    std::size_t next = 0;
    for (int depth = 0; depth <= deepest; ++depth) {
      for (const std::size_t end = functions_.size(); next < end; ++next) {
        const recovery found = within(functions_[next], depth == 0);
        if (found != recovery::unknown) return found;
      }
    }
    return recovery::unknown;
  }

 private:
  code code_at(address where) const {
    const elf_segment* segment = code_segment_at(&owner_, where);
    return segment == nullptr ? code{} : code_in(owner_, *segment, where);
  }

  /// Below the handler itself, `mmap` is how one that prints gets its memory.
  recovery within(address begin, bool is_handler) {
    const address end = end_of_function(owner_.image, begin);
    for (address at = begin; at < end && budget_ > 0; ++at, --budget_) {
      const code here = code_at(at);
      if (is_handler && native_cpu.moves_context(here)) return recovery::jumps;
      const jump call = native_cpu.decode_call(here);
      if (call.end == 0) continue;
      const auto target = static_cast<address>(call.target);
      const jump stub = call.indirect ? call : native_cpu.decode_call(code_at(target));
      const address cell = stub.indirect ? static_cast<address>(stub.target) : 0;
      if (opening_.contains(cell) || (is_handler && mapping_.contains(cell)))
        return recovery::opens_pages;
      if (jumping_.contains(cell)) return recovery::jumps;
      if (cell == 0 && end_of_function(owner_.image, target) != 0)
        functions_.insert(memory_, target);
    }
    return recovery::unknown;
  }

  const object& owner_;
  arena& memory_;
  list<address> opening_, mapping_, jumping_, functions_;
  std::size_t budget_ = std::size_t{64} << 10;
};

/// Fills in what is known of the handler that was `replaced`.
inline void observe_victim(const snapshot& process, fault_handler& it, int number, arena& memory) {
  it.victim = it.replaced > 1 ? object_at(process, it.replaced) : nullptr;
  for (const object& each : process.objects) {
    const layer* runtime = each.runtime;
    if (runtime == nullptr || (&each != it.victim && (runtime->uses_faults.is_running == nullptr ||
                                                      !runtime->uses_faults.is_running(each))))
      continue;
    it.victim = &each;
    it.runtime = runtime;
    it.recovers = (runtime->uses_faults.signals & signal_bit(number)) != 0 ? recovery::as_runtime
                                                                           : recovery::never;
    return;
  }
  if (it.victim == nullptr || has_printing_handlers(it.victim->name) ||
      starts_with(it.victim->name, "libhookcheck"))
    return;
  it.recovers = it.victim->settled ? recovery_search{*it.victim, memory}.from(it.replaced)
                                   : recovery::unknown;
}

HOOKCHECK_DETAIL_PLAIN_END
