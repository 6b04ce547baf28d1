// Writing a finding.
#pragma once

#include "../layers/known.hpp"
#include "../model/queries.hpp"
#include "../model/result.hpp"
#include "../model/route_text.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline text name_of(mechanism how) {
  if (how == mechanism::symbol) return "symbol";
  return how == mechanism::got ? "got" : how == mechanism::patch ? "patch" : "hook-variable";
}

[[gnu::noinline]] inline list<hop_record> record_hops(arena& memory, const route& way) {
  list<hop_record> hops;
  hops.reserve(memory, way.hops.size());
  for (const hop& step : way.hops) {
    const object* owner = step.owner;
    hops.push(memory, {name_of(step.how), layer_id(owner),
                       owner != nullptr && owner->kind != nullptr ? owner->title : "",
                       owner == nullptr ? "" : owner->path,
                       step.target - (owner == nullptr ? 0 : owner->image.bias)});
  }
  return hops;
}

/// Where rules put what they find, and what they can rule out.
struct findings {
  arena& memory;
  list<finding> items;
  list<text> cleared;

  void clear(const char* pattern, pieces values = {}) {
    cleared.insert(memory, format(memory, pattern, values));
  }
};

/// One finding, until its `submit`. Lines that are equal count once.
class draft {
 public:
  [[gnu::noinline]] draft(findings& out, const char* id, severity level) : out_(out) {
    made_.id = id;
    made_.level = level;
  }

  [[gnu::noinline]] void layer(const object* owner) {
    made_.layers.insert(out_.memory, layer_id(owner));
  }
  [[gnu::noinline]] void entry(entry_id entry) {
    made_.entry_points.insert(out_.memory, entry_points[entry].symbol.spelling);
  }

  void route(const detail::route& way) {
    entry(way.entry);
    show(way);
  }

  /// Shows a route, unless an earlier one has the same hops.
  [[gnu::noinline]] void show(const detail::route& way) {
    if (!shapes_.contains(shape_of(way))) {
      shapes_.push(out_.memory, shape_of(way));
      add(made_.routes, "{} -> {}",
          {label_of(way.entry), describe_hops(out_.memory, record_hops(out_.memory, way), true)});
    }
  }

  void proof(const char* pattern, pieces values = {}) { add(made_.evidence, pattern, values); }
  void cure(const char* pattern, pieces values = {}) { add(made_.cures, pattern, values); }
  bool has_cure() const { return !made_.cures.empty(); }
  arena& memory() const { return out_.memory; }

  [[gnu::noinline]] void submit(const char* risk, const char* summary, pieces values = {}) {
    made_.risk = risk;
    made_.summary = format(out_.memory, summary, values);
    out_.items.push(out_.memory, made_);
  }

 private:
  static address shape_of(const detail::route& way) {
    return address_of(first_hop(way).owner) * 31 + address_of(last_hop(way).owner) +
           way.hops.size();
  }

  [[gnu::noinline]] void add(list<text>& lines, const char* pattern, pieces values) {
    lines.insert(out_.memory, format(out_.memory, pattern, values));
  }

  findings& out_;
  finding made_{};
  list<address> shapes_;
};

[[gnu::noinline]] inline text names_of(arena& memory, const list<const object*>& objects) {
  list<text> names;
  for (const object* each : objects) names.push(memory, each->name);
  return enumerate(memory, names, 3);
}

HOOKCHECK_DETAIL_COLD_END
