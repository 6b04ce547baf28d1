// All that is said of one violation, before it is rendered.
#pragma once

#include "../stacks.hpp"
#include "damage.hpp"
#include "frames.hpp"
#include "next_step.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

struct violation_account {
  evidence found;
  address site;
  text summary;
  text damage;
  text circumstance;  ///< "at the free"
  list<frame> allocated;
  list<frame> freed;
  list<frame> present;  ///< the access, or the call in which it was noticed
  text resolve;
  next_step next;
};

inline const char* allocator_name(heap_api from) {
  constexpr const char* names[] = {"hookcheck::guard::allocate", "malloc", "new", "new[]"};
  return names[static_cast<int>(from)];
}

inline const char* releaser_name(heap_api from, checkpoint when) {
  constexpr const char* names[] = {"hookcheck::guard::deallocate", "free", "delete", "delete[]"};
  if (when != checkpoint::resize) return names[static_cast<int>(from)];
  return from == heap_api::malloc ? "realloc" : "hookcheck::guard::reallocate";
}

inline const char* participle_of(access_kind access) {
  return access == access_kind::write  ? "written"
         : access == access_kind::read ? "read"
                                       : "accessed";
}

inline text describe_mismatch(arena& memory, const evidence& found) {
  const release_call& claimed = found.claimed;
  const char* call = releaser_name(claimed.from, found.when);
  if (claimed.from != found.it.from)
    return format(memory, "a block from {} was passed to {}",
                  {allocator_name(found.it.from), call});
  if (claimed.size != not_given && claimed.size != found.it.size) {
    return format(memory, "a block of {} bytes was passed to {} as one of {}",
                  {found.it.size, call, claimed.size});
  }
  return format(memory, "a block aligned to {} was passed to {} as aligned to {}",
                {found.it.alignment, call, claimed.alignment});
}

inline text summary_of(arena& memory, const evidence& found, const written_value& value) {
  const text sized =
      format(memory, found.it.alignment == 0 ? "a block" : "a block of {}", {found.it.size});
  const char* done = participle_of(found.access);
  const std::size_t count = larger(found.damaged, value.words.empty() ? 0 : value.width);
  const text what = count == 0
                        ? format(memory, "memory was {}", {done})
                        : format(memory, "{} {} written",
                                 {counted(memory, count, "byte"), count == 1 ? "was" : "were"});
  switch (found.kind) {
    case violation_kind::overflow:
      return format(memory, "{} past the end of {}", {what, sized});
    case violation_kind::underflow:
      return format(memory, "{} before the start of {}", {what, sized});
    case violation_kind::use_after_free:
      return found.when == checkpoint::poison_fault
                 ? "a pointer was read from a block that had been freed, and was followed"
                 : format(memory, "{} was {} after it was freed", {sized, done});
    case violation_kind::double_free:
      return format(memory, "{} was freed twice", {sized});
    case violation_kind::invalid_free:
      return format(memory,
                    found.it.alignment == 0
                        ? "{} was given a pointer that is not a guarded block"
                        : "{} was given a pointer into a block, not to its start",
                    {releaser_name(found.claimed.from, found.when)});
    case violation_kind::mismatched_free:
      break;
  }
  return describe_mismatch(memory, found);
}

inline text circumstance_of(arena& memory, const evidence& found) {
  switch (found.when) {
    case checkpoint::release:
    case checkpoint::resize:
      return format(memory, "at the {}", {releaser_name(found.claimed.from, found.when)});
    case checkpoint::eviction:
      return "when the block left the quarantine";
    case checkpoint::verify:
      return "by hookcheck::guard::verify";
    case checkpoint::exit:
      return "at exit";
    case checkpoint::quick_exit:
      return "at _exit";
    case checkpoint::mpi_abort:
      return "at MPI_Abort";
    case checkpoint::signal:
      return found.signal == SIGTERM ? "at SIGTERM" : "at the crash";
    case checkpoint::page_fault:
      return "by a guard page";
    case checkpoint::watchpoint:
      return "by a hardware watchpoint";
    case checkpoint::poison_fault:
      break;
  }
  return "at the crash";
}

inline return_addresses calls_of(const process_state& state, stack_id id, address site) {
  const stored_stack* stack = stack_of(state, id, site);
  return stack != nullptr ? stack->calls : return_addresses{{site}, site == 0 ? 0U : 1U};
}

/// Libraries without lines are usual. The line that resolves frames is for when none has any.
inline text resolve_line(arena& memory, const violation_account& account) {
  list<frame> all;
  for (const list<frame>* stack : {&account.present, &account.allocated, &account.freed}) {
    for (const frame& one : *stack) {
      if (!one.source.empty() && !is_start_up(one)) return {};
      all.push(memory, one);
    }
  }
  return resolve_later(memory, all);
}

[[gnu::noinline]] inline violation_account account_of(arena& memory, const process_state& state,
                                                      const evidence& found,
                                                      const return_addresses& present,
                                                      frame_names& names) {
  violation_account account{};
  account.found = found;
  account.site = whole_site(found.it);
  const written_value value = value_written(memory, found);
  account.summary = summary_of(memory, found, value);
  account.damage = describe_damage(memory, found, value);
  account.circumstance = circumstance_of(memory, found);
  account.next = next_step_for(memory, state, found, account.site);

  const bool is_fault =
      found.when == checkpoint::page_fault || found.when == checkpoint::poison_fault;
  const return_addresses allocated = calls_of(state, found.it.history.stack, account.site);
  const bool was_freed =
      found.kind == violation_kind::use_after_free || found.kind == violation_kind::double_free;
  const return_addresses freed = calls_of(state, found.freed_stack, was_freed ? found.freed_at : 0);
  names.ask(present, is_fault);
  names.ask(allocated, false);
  names.ask(freed, false);
  names.resolve();
  account.present = names.frames_of(memory, present, is_fault);
  account.allocated = names.frames_of(memory, allocated, false);
  account.freed = names.frames_of(memory, freed, false);
  account.resolve = resolve_line(memory, account);
  return account;
}

HOOKCHECK_DETAIL_COLD_GUARD_END
