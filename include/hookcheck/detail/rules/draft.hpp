// Writing a finding.
#pragma once

#include "../model/route_text.hpp"
#include "../model/ways.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

[[gnu::noinline]] inline list<hop_record> record_hops(arena& memory, const route& way) {
  list<hop_record> hops;
  hops.reserve(memory, way.hops.size());
  for (const route* part : {&way, hooks_beneath(way)}) {
    for (const hop& step : part == nullptr ? list<hop>{} : part->hops) {
      const object* owner = step.owner;
      hops.push(memory, {step.how, layer_id(owner),
                         owner != nullptr && owner->kind != nullptr ? owner->title : "",
                         owner == nullptr ? "" : owner->path,
                         step.target - (owner == nullptr ? 0 : owner->image.bias)});
    }
  }
  return hops;
}

/// Where rules put what they find, and what they can rule out.
struct findings {
  arena& memory;
  text id;  ///< of the rule that is running
  list<finding> items;
  list<text> cleared;
  list<unchecked_item> unchecked = {};

  void clear(const char* pattern, pieces values = {}) {
    cleared.insert(memory, format(memory, pattern, values));
  }
};

/// One finding, until its `submit`. Lines that are equal count once.
class draft {
 public:
  draft(findings& out, severity level) : out_(out), level_(level) {}

  [[gnu::noinline]] void layer(const object* owner) { layer_named(layer_id(owner)); }
  void layer_named(text id) { layers_.insert(memory(), id); }
  [[gnu::noinline]] void entry(entry_id entry) {
    entries_.insert(memory(), entry->symbol.spelling);
  }

  void route(const detail::route& way) {
    entry(way.entry);
    show(way);
  }

  /// Shows a route, unless an earlier one has the same hops.
  [[gnu::noinline]] void show(const detail::route& way) {
    const address key =
        address_of(first_hop(way).owner) * 31 + address_of(last_hop(way).owner) + way.hops.size();
    if (shown_.contains(key)) return;
    shown_.push(memory(), key);
    routes_.insert(memory(), format(memory(), "{} -> {}",
                                    {label_of(way.entry),
                                     describe_hops(memory(), record_hops(memory(), way), true)}));
  }

  [[gnu::noinline]] void proof(const char* pattern, pieces values = {}) {
    evidence_.insert(memory(), format(memory(), pattern, values));
  }

  [[gnu::noinline]] void offer(const cure& it) {
    for (const cure& each : cures_) {
      if (same(each.words, it.words)) return;
    }
    cures_.push(memory(), it);
  }

  [[gnu::noinline]] void advise(const char* pattern, pieces values = {}) {
    offer(advice(format(memory(), pattern, values)));
  }

  void mark_repaired(const char* how) {
    repaired_ = true;
    proof(how);
  }

  bool has_cure() const { return !cures_.empty(); }
  arena& memory() const { return out_.memory; }

  [[gnu::noinline]] void submit(const char* risk, const char* summary, pieces values = {}) {
    out_.items.push(memory(), {out_.id, level_, format(memory(), summary, values), risk, "",
                               layers_, entries_, routes_, evidence_, cures_, repaired_});
  }

 private:
  findings& out_;
  severity level_;
  bool repaired_ = false;
  list<text> layers_, entries_, routes_, evidence_;
  list<cure> cures_;
  list<address> shown_;
};

[[gnu::noinline]] inline text names_of(arena& memory, const list<const object*>& objects) {
  list<text> names;
  for (const object* each : objects) names.push(memory, each->name);
  return enumerate(memory, names, 3);
}

HOOKCHECK_DETAIL_PLAIN_END
