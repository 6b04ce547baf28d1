// What one rank's result has to say to the job, as bytes.
#pragma once

#include "../model/result.hpp"

HOOKCHECK_DETAIL_BEGIN

/// Each string is sent as "length:bytes", and each list after its length.
class packer {
 public:
  explicit packer(arena& memory) : out_(memory, 1024) {}

  /// `decisive` fields make up the fingerprint; the others may differ between equal reports.
  void field(text value, bool decisive) {
    out_.add("{}:{}", {value.size(), value});
    if (decisive) fingerprint_ = digest(value, fingerprint_);
  }

  void number(std::size_t value, bool decisive = true) {
    field(format(out_.memory(), "{}", {value}), decisive);
  }

  void fields(range<text> values, bool decisive) {
    number(values.size(), decisive);
    for (const text value : values) field(value, decisive);
  }

  text bytes() const { return out_.result(); }
  std::uint64_t fingerprint() const { return fingerprint_; }

 private:
  writer out_;
  std::uint64_t fingerprint_ = 0;
};

inline void pack(packer& out, const result& report) {
  out.field(report.host.name, false);
  out.field(report.allocator, true);
  out.number(report.ignored);
  out.number(report.layers.size());
  for (const layer_record& each : report.layers) {
    for (const text value : {each.id, each.object, each.version}) out.field(value, true);
    out.number(each.live ? 1 : 0);
  }
  out.number(report.findings.size());
  for (const finding& each : report.findings) {
    for (const text value : {each.id, each.summary, each.risk}) out.field(value, true);
    out.number(static_cast<std::size_t>(each.level));
    for (const range<text> values : {each.layers, each.entry_points}) out.fields(values, true);
    for (const range<text> values : {each.routes, each.evidence}) out.fields(values, false);
    out.number(each.cures.size(), false);
    for (const cure& it : each.cures) {
      for (const text value : {it.words, it.price}) out.field(value, false);
      out.number(it.is_command ? 1 : 0, false);
    }
  }
  out.number(report.unchecked.size());
  for (const unchecked_item& item : report.unchecked) {
    for (const text value : {item.what, item.why}) out.field(value, true);
  }
}

class unpacker {
 public:
  unpacker(arena& memory, text bytes) : memory_(memory), rest_(bytes) {}

  text field() {
    const auto size = static_cast<std::size_t>(take_number(rest_));
    rest_ = after(rest_, 1);
    const text value{rest_.data(), size < rest_.size() ? size : rest_.size()};
    rest_ = after(rest_, size);
    return value;
  }

  std::size_t number() {
    text digits = field();
    return static_cast<std::size_t>(take_number(digits));
  }

  /// A list's length, which cannot be more than the bytes that are left.
  std::size_t length() {
    const std::size_t claimed = number();
    return claimed < rest_.size() ? claimed : rest_.size();
  }

  list<text> fields() {
    list<text> values;
    for (std::size_t left = length(); left > 0; --left) values.push(memory_, field());
    return values;
  }

 private:
  arena& memory_;
  text rest_;
};

/// The result borrows from `bytes`.
inline result unpack(arena& memory, text bytes) {
  unpacker in{memory, bytes};
  result report{};
  report.host.name = in.field();
  report.allocator = in.field();
  report.ignored = in.number();
  for (std::size_t left = in.length(); left > 0; --left) {
    layer_record each{};
    for (text* value : {&each.id, &each.object, &each.version}) *value = in.field();
    each.live = in.number() != 0;
    report.layers.push(memory, each);
  }
  for (std::size_t left = in.length(); left > 0; --left) {
    finding each{};
    for (text* value : {&each.id, &each.summary, &each.risk}) *value = in.field();
    each.level = static_cast<severity>(in.number());
    for (range<text>* values : {&each.layers, &each.entry_points, &each.routes, &each.evidence})
      *values = in.fields();
    list<cure> cures;
    for (std::size_t more = in.length(); more > 0; --more)
      cures.push(memory, {in.field(), in.field(), in.number() != 0});
    each.cures = cures;
    report.findings.push(memory, each);
  }
  for (std::size_t left = in.length(); left > 0; --left) {
    unchecked_item item;
    for (text* value : {&item.what, &item.why}) *value = in.field();
    report.unchecked.push(memory, item);
  }
  return report;
}

HOOKCHECK_DETAIL_END
