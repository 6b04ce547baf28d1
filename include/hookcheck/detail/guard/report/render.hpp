// A violation as text and as JSON.
#pragma once

#include "../../render/frames.hpp"
#include "account.hpp"

HOOKCHECK_DETAIL_COLD_GUARD_BEGIN

inline constexpr std::size_t most_frames_shown = 10;

/// A row without a label goes on with the one before.
struct violation_row {
  text label;
  text value;
};

class violation_rows {
 public:
  explicit violation_rows(arena& memory) : memory_(memory) {}

  /// A row with no value is left out.
  [[gnu::noinline]] void add(text label, text value) {
    if (!value.empty()) rows_.push(memory_, {label, value});
  }

  [[gnu::noinline]] void add_stack(text label, range<frame> frames) {
    for (const text line : frame_lines(memory_, frames, most_frames_shown)) {
      add(label, line);
      label = {};
    }
  }

  range<violation_row> all() const { return rows_; }

  [[gnu::noinline]] void print(writer& out) const {
    for (const violation_row& row : rows_) {
      out.add(row.label.empty() ? "  {} {}" : "  {}:{}",
              {row.label, after("          ", row.label.size())});
      add_printable(out, row.value);
      out.add('\n');
    }
  }

 private:
  arena& memory_;
  list<violation_row> rows_;
};

inline void add_block_rows(arena& memory, violation_rows& rows, const violation_account& account) {
  const evidence& found = account.found;
  const block& it = found.it;
  const text offset = format(memory, "at offset {}", {signed_number(memory, found.offset)});
  if (it.alignment != 0) {
    rows.add("block",
             format(memory, "{}, {} bytes, aligned to {}", {hex{it.user}, it.size, it.alignment}));
  } else if (found.kind == violation_kind::invalid_free) {
    rows.add("pointer", format(memory, "{}", {hex{it.user}}));
  } else if (it.user != 0) {
    rows.add("block", format(memory, "{}, of unknown size: {}",
                             {hex{it.user}, found.kind == violation_kind::underflow
                                                ? "its header is overwritten"
                                                : "it has left the quarantine"}));
  }
  if (!account.damage.empty()) {
    rows.add("damage", account.damage);
  } else if (is_at_access(found.when)) {
    rows.add("access", offset);
  } else if (found.kind == violation_kind::invalid_free && it.alignment != 0) {
    rows.add("pointer", offset);
  } else if (found.offset < 0) {
    rows.add("damage", "in the header, more than 8 bytes before the block");
  }
}

/// All below the headline and `where`.
[[gnu::noinline]] inline void add_rows(arena& memory, violation_rows& rows,
                                       const violation_account& account) {
  const evidence& found = account.found;
  const bool is_access = is_at_access(found.when) || found.when == checkpoint::poison_fault;
  add_block_rows(memory, rows, account);
  if (is_access) rows.add_stack(participle_of(found.access), account.present);
  rows.add_stack("allocated", account.allocated);
  rows.add_stack("freed", account.freed);
  // Who noticed damage matters little, unless that is the only stack there is.
  const bool is_bystander = found.damaged != 0 && account.allocated.size() > 1;
  const list<text> lines = frame_lines(memory, account.present,
                                       is_access      ? 0
                                       : is_bystander ? 1
                                                      : most_frames_shown);
  rows.add("found", lines.empty() ? account.circumstance
                                  : format(memory, "{}, in {}", {account.circumstance, lines[0]}));
  for (std::size_t index = 1; index < lines.size(); ++index) rows.add("", lines[index]);
  rows.add("note", account.next.note);
  rows.add("resolve", account.resolve);
  rows.add("next", format(memory, "{}  # {}", {account.next.command, account.next.purpose}));
}

inline text headline_of(arena& memory, const violation_account& account) {
  return format(memory, "error[{}]: {}", {id_of(account.found.kind), account.summary});
}

[[gnu::noinline]] inline text violation_text(arena& memory, const violation_account& account) {
  violation_rows rows{memory};
  const long rank = launcher_rank();
  rows.add("where", format(memory, "{}{}, pid {}",
                           {rank < 0 ? "" : format(memory, "rank {} on ", {rank}),
                            system_names().nodename, process_id()}));
  add_rows(memory, rows, account);
  writer out{memory};
  out.add("hookcheck: {}\n", {headline_of(memory, account)});
  rows.print(out);
  return out.result();
}

[[gnu::noinline]] inline text violation_json(arena& memory, const violation_account& account) {
  const evidence& found = account.found;
  const bool is_access = is_at_access(found.when) || found.when == checkpoint::poison_fault;
  const bool is_known = found.it.alignment != 0;
  json_writer json{memory};
  json.open_document();
  json.open("violations", '[');
  json.open("", '{');
  json.string("id", id_of(found.kind));
  json.string("summary", account.summary);
  json.string("host", system_names().nodename);
  json.literal("pid", process_id());
  json.number_or_null("rank", static_cast<std::uint64_t>(launcher_rank()), launcher_rank() >= 0);
  json.open("block", '{');
  json.string("address", format(memory, "{}", {hex{found.it.user}}));
  json.number_or_null("size", found.it.size, is_known);
  json.number_or_null("alignment", found.it.alignment, is_known);
  json.close('}');
  json.literal("offset", signed_number(memory, found.offset));
  json.string_or_null("damage", account.damage);
  json.string("found", account.circumstance);
  json.open("stacks", '{');
  add_frames(json, "access", is_access ? account.present : list<frame>{});
  add_frames(json, "allocated", account.allocated);
  add_frames(json, "freed", account.freed);
  add_frames(json, "found", is_access ? list<frame>{} : account.present);
  json.close('}');
  json.string_or_null("watch", account.next.watch);
  json.string("next", account.next.command);
  json.close('}');
  json.close(']');
  return json.close_document("violation");
}

HOOKCHECK_DETAIL_COLD_GUARD_END
