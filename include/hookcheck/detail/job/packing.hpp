// What one rank's result has to say to the job, as bytes: each string as "length:bytes".
#pragma once

#include "../model/result.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Ranks have equal reports if the `decisive` fields are equal.
enum class weight : unsigned char { decisive, incidental };

/// Gives each field that travels to `side`, which reads or sets it.
template <class Side>
void walk_fields(Side& side, result& report) {
  const auto lines = [&](range<text>& all, weight matters) {
    side.each(all, matters, [&](text& line) { side.field(line, matters); });
  };
  side.field(report.host.name, weight::incidental);
  side.field(report.allocator);
  side.number(report.ignored);
  side.each(report.layers, weight::decisive, [&](layer_record& each) {
    for (text* value : {&each.id, &each.object, &each.version}) side.field(*value);
    side.number(each.live);
  });
  side.each(report.findings, weight::decisive, [&](finding& each) {
    for (text* value : {&each.id, &each.summary, &each.risk}) side.field(*value);
    side.number(each.level);
    side.number(each.repaired);
    for (range<text>* all : {&each.layers, &each.entry_points}) lines(*all, weight::decisive);
    for (range<text>* all : {&each.routes, &each.evidence}) lines(*all, weight::incidental);
    side.each(each.cures, weight::incidental, [&](cure& it) {
      for (text* value : {&it.words, &it.price}) side.field(*value, weight::incidental);
      side.number(it.is_command, weight::incidental);
    });
  });
  side.each(report.unchecked, weight::decisive, [&](unchecked_item& item) {
    for (text* value : {&item.what, &item.why}) side.field(*value);
  });
}

struct packer {
  writer out;
  std::uint64_t fingerprint = 0;

  void field(text value, weight matters = weight::decisive) {
    out.add("{}:{}", {value.size(), value});
    if (matters == weight::decisive) fingerprint = digest(value, fingerprint);
  }

  template <class Number>
  void number(Number value, weight matters = weight::decisive) {
    field(format(out.memory(), "{}", {static_cast<std::size_t>(value)}), matters);
  }

  template <class Items, class Walk>
  void each(const Items& items, weight matters, Walk walk) {
    number(items.size(), matters);
    for (auto item : items) walk(item);
  }
};

struct unpacker {
  arena& memory;
  text rest;

  void field(text& value, weight /*matters*/ = {}) {
    const auto size = static_cast<std::size_t>(take_number(rest));
    rest = after(rest, 1);
    value = {rest.data(), size < rest.size() ? size : rest.size()};
    rest = after(rest, size);
  }

  template <class Number>
  void number(Number& value, weight /*matters*/ = {}) {
    text digits;
    field(digits);
    value = static_cast<Number>(take_number(digits));
  }

  template <template <class> class Items, class Item, class Walk>
  void each(Items<Item>& items, weight /*matters*/, Walk walk) {
    list<Item> all;
    std::size_t left = 0;
    for (number(left); left > 0 && !rest.empty(); --left) {
      Item item{};
      walk(item);
      all.push(memory, item);
    }
    items = all;
  }
};

/// The result borrows from `bytes`.
inline result unpack(arena& memory, text bytes) {
  unpacker in{memory, bytes};
  result report{};
  walk_fields(in, report);
  return report;
}

HOOKCHECK_DETAIL_COLD_END
