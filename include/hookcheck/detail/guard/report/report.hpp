// Putting a violation into words, and handing it to the program or ending it.
#pragma once

#include <cstdlib>

#include "../../stack/symbols.hpp"
#include "evidence.hpp"
#include "message.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline const char* allocator_name(origin from) {
  constexpr const char* names[] = {"hookcheck::guard::allocate", "malloc", "new", "new[]"};
  return names[static_cast<int>(from)];
}

inline const char* releaser_name(origin from, occasion when) {
  constexpr const char* names[] = {"hookcheck::guard::deallocate", "free", "delete", "delete[]"};
  if (when != occasion::resize) return names[static_cast<int>(from)];
  return from == origin::malloc ? "realloc" : "hookcheck::guard::reallocate";
}

[[gnu::noinline, gnu::cold]] inline void describe_mismatch(violation_rows& out,
                                                           const evidence& found) {
  const claim& claimed = found.claimed;
  const char* call = releaser_name(claimed.from, found.when);
  if (claimed.from != found.it.from) {
    out.add("a block from {} was passed to {}", {allocator_name(found.it.from), call});
  } else if (claimed.size != not_given && claimed.size != found.it.size) {
    out.add("a block of {} bytes was passed to {} as one of {}",
            {found.it.size, call, claimed.size});
  } else {
    out.add("a block aligned to {} was passed to {} as aligned to {}",
            {found.it.alignment, call, claimed.alignment});
  }
}

[[gnu::noinline, gnu::cold]] inline void add_headline(violation_rows& out, const evidence& found) {
  const char* verb = found.when == occasion::access ? "accessed" : "written";
  const char* call = releaser_name(found.claimed.from, found.when);
  out.start("", "error[{}]: ", {id_of(found.kind)});
  switch (found.kind) {
    case violation_kind::overflow:
      out.add("a block was {} past its end", {verb});
      break;
    case violation_kind::underflow:
      out.add("a block was {} before its start", {verb});
      break;
    case violation_kind::use_after_free:
      out.add("a block was {} after it was freed", {verb});
      break;
    case violation_kind::double_free:
      out.add("a block was freed twice");
      break;
    case violation_kind::invalid_free:
      out.add(found.it.alignment == 0 ? "{} was given a pointer that is not a guarded block"
                                      : "{} was given a pointer into a block, not to its start",
              {call});
      break;
    case violation_kind::mismatched_free:
      describe_mismatch(out, found);
      break;
  }
}

[[gnu::noinline, gnu::cold]] inline void add_block(violation_rows& out, const evidence& found) {
  const block& it = found.it;
  if (it.alignment != 0) {
    out.start("block", "{}, {} bytes, aligned to {}", {hex{it.user}, it.size, it.alignment});
  } else if (found.kind == violation_kind::invalid_free) {
    out.start("pointer", "{}", {hex{it.user}});
  } else {
    out.start(
        "block", "{}, of unknown size: {}",
        {hex{it.user}, found.kind == violation_kind::double_free ? "it has left the quarantine"
                                                                 : "its header is overwritten"});
  }
}

[[gnu::noinline, gnu::cold]] inline void add_damage(violation_rows& out, const evidence& found) {
  const char* sign = found.offset < 0 ? "-" : "";
  const std::ptrdiff_t distance = found.offset < 0 ? -found.offset : found.offset;
  if (found.damaged != 0) {
    out.start("damage", "{} byte{}{} at offset {}{}:",
              {found.damaged, found.damaged == 1 ? "" : "s", found.may_go_on ? " or more" : "",
               sign, distance});
    for (std::size_t at = 0; at < smaller(found.damaged, sizeof found.bytes); ++at)
      out.add(" {}", {hex{found.bytes[at]}});
  } else if (found.when == occasion::access) {
    out.start("access", "at offset {}{}", {sign, distance});
  } else if (found.kind == violation_kind::invalid_free && found.it.alignment != 0) {
    out.start("pointer", "at offset {}{}", {sign, distance});
  } else if (found.offset != 0) {
    out.start("damage", "in the header, between offsets -32 and -9");
  }
}

/// A site is a return address, and may belong to the next line. The byte before it does not.
constexpr address call_before(address site) { return site == 0 ? 0 : site - 1; }

[[gnu::noinline, gnu::cold]] inline void add_place(violation_rows& out, address code) {
  const code_place place = place_of_code(code);
  if (place.object[0] == 0) {
    out.add("{}, in no object that is still loaded", {hex{code}});
    return;
  }
  out.add("{}+{}", {place.object, hex{place.in_object}});
  if (place.symbol[0] != 0) out.add(" ({}+{})", {place.symbol, hex{place.in_symbol}});
}

[[gnu::noinline, gnu::cold]] inline void add_occasion(violation_rows& out, const evidence& found) {
  out.start("found");
  switch (found.when) {
    case occasion::release:
    case occasion::resize:
      out.add("by {} at ", {releaser_name(found.claimed.from, found.when)});
      return add_place(out, call_before(found.found_at));
    case occasion::verify:
      out.add("by hookcheck::guard::verify at ");
      return add_place(out, call_before(found.found_at));
    case occasion::access:
      out.add("by a guard page at ");
      return add_place(out, found.found_at);
    case occasion::eviction:
      out.add("when the block left the quarantine");
      return;
    case occasion::exit:
      out.add("at exit");
      return;
  }
}

[[gnu::noinline, gnu::cold]] inline void add_block_history(violation_rows& out,
                                                           const evidence& found) {
  add_block(out, found);
  add_damage(out, found);
  if (found.it.site != 0) {
    out.start("allocated");
    add_place(out, call_before(found.it.site));
  }
  if (found.freed_at != 0) {
    out.start("freed");
    add_place(out, call_before(found.freed_at));
  }
}

/// Returns only if the program's handler does. No lock may be held.
[[gnu::noinline, gnu::cold]] inline void report(process_state& state, const evidence& found) {
  const errno_keeper keeper;
  const address allocated_at = call_before(found.it.site);
  const address freed_at = call_before(found.freed_at);
  violation_rows rows;
  add_headline(rows, found);
  rows.start("where");
  if (const long rank = launcher_rank(); rank >= 0) rows.add("rank {} on ", {rank});
  rows.add("{}, pid {}", {system_names().nodename, process_id()});
  add_block_history(rows, found);
  add_occasion(rows, found);
  message out;
  for (const violation_rows::row& each : rows.all()) {
    const text gap = after("          ", each.label.size());
    out.add(each.label.empty() ? "hookcheck: " : "  {}:{}", {each.label, gap})
        .add_line_from_outside(each.value);
  }

  if (const guard::violation_handler handler = load(state.handler)) {
    return handler({found.kind, pointer_at<void>(found.it.user), found.it.size, found.it.alignment,
                    found.offset, found.damaged, pointer_at<void>(allocated_at),
                    pointer_at<void>(freed_at), out.result().data()});
  }
  out.print();
  state.aborted_for = found.kind;
  store(state.has_aborted, true);
  std::abort();
}

HOOKCHECK_DETAIL_GUARD_END
