// Writing a JSON document on one line.
#pragma once

#include "escape.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline constexpr int json_schema = 1;

/// Puts the commas in. An empty `key` is for the elements of an array.
class json_writer {
 public:
  explicit json_writer(arena& memory, std::size_t expected = 64) : out_(memory, expected) {}

  arena& memory() const { return out_.memory(); }
  text result() const { return out_.result(); }

  void open_document() {
    open("", '{');
    literal("schema", json_schema);
  }

  /// `kind` comes last, since scripts know a document by how it starts.
  text close_document(text kind) {
    string("kind", kind);
    out_.add("}\n");
    return result();
  }

  [[gnu::noinline]] void open(const char* key, char bracket) {
    start(key);
    out_.add(bracket);
    first_ = true;
  }

  [[gnu::noinline]] void close(char bracket) {
    out_.add(bracket);
    first_ = false;
  }

  [[gnu::noinline]] void string(const char* key, text value) {
    start(key);
    add_json_string(out_, value);
  }

  [[gnu::noinline]] void literal(const char* key, piece value) {
    start(key);
    out_.add("{}", {value});
  }

  [[gnu::noinline]] void string_or_null(const char* key, text value) {
    value.empty() ? literal(key, "null") : string(key, value);
  }

  [[gnu::noinline]] void number_or_null(const char* key, std::uint64_t value, bool known) {
    known ? literal(key, value) : literal(key, "null");
  }

  [[gnu::noinline]] void strings(const char* key, range<text> values) {
    open(key, '[');
    for (const text value : values) string("", value);
    close(']');
  }

  /// An array with one object for each of `items`, whose members `add` gives.
  template <class Items, class Add>
  void objects(const char* key, const Items& items, Add add) {
    open(key, '[');
    for (const auto& item : items) {
      open("", '{');
      add(item);
      close('}');
    }
    close(']');
  }

 private:
  void start(const char* key) {
    if (!first_) out_.add(',');
    first_ = false;
    if (key[0] != 0) {
      add_json_string(out_, key);
      out_.add(':');
    }
  }

  writer out_;
  bool first_ = true;
};

HOOKCHECK_DETAIL_PLAIN_END
