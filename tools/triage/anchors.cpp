#include "anchors.hpp"

#include <cstring>

namespace triage {
namespace {

constexpr unsigned key_letters = 4;
constexpr char any_number = '%';
constexpr unsigned hash_bits = 15;
constexpr std::size_t longest_anchor = 512;

/// The last four non-space letters. Adding one takes no branch, which the gaps of ordinary text
/// would keep mispredicting: they shift by 0 and add 0.
std::uint32_t add_letter(std::uint32_t key, char letter) {
  struct step {
    std::uint8_t shift;
    std::uint8_t bits;
  };
  static constexpr std::array<step, 256> steps = [] {
    std::array<step, 256> all{};
    for (std::size_t code = 0; code < all.size(); ++code) {
      if (letter_classes[code] == letter_class::non_space)
        all[code] = {8, static_cast<std::uint8_t>(code)};
    }
    return all;
  }();
  const step& by = steps[static_cast<unsigned char>(letter)];
  return key << by.shift | by.bits;
}

std::size_t hash_of(std::uint32_t key) { return key * 0x9e3779b1U >> (32 - hash_bits); }

constexpr std::size_t run = sizeof(std::uint64_t);

bool has_number_sign(const char* letters) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  std::uint64_t word = 0;
  std::memcpy(&word, letters, run);
  word ^= ones * '#';
  return ((word - ones) & ~word & ones << 7) != 0;  // whether a byte is now 0
}

struct anchor {
  std::uint32_t key;
  char next_letter;  ///< or 0
  string_view phrase;
  std::size_t reader;
};

struct anchor_index {
  anchor_index() {
    for (std::size_t index = 0; index < readers().size(); ++index) {
      for (const string_view phrase : readers()[index].anchors) add(phrase, index);
    }
    std::sort(by_key.begin(), by_key.end(),
              [](const anchor& one, const anchor& other) { return one.key < other.key; });
  }

  void add(string_view phrase, std::size_t reader) {
    if (phrase == "#") {
      numbered |= 1U << reader;
      return;
    }
    std::string letters = tidy_name(phrase);
    letters.erase(std::min(letters.find('^'), letters.size()), 1);
    std::uint32_t key = 0;
    for (const char letter : letters.substr(0, key_letters)) key = add_letter(key, letter);
    by_key.push_back({key, letters[key_letters], phrase, reader});
    may_be_key[hash_of(key)] = 1;
  }

  std::array<std::uint8_t, 1 << hash_bits> may_be_key{};
  std::vector<anchor> by_key;
  unsigned numbered = 0;
};

/// The first of the letters at `at` for which `is_part` does not hold, past up to `gaps` gaps.
template <class Test>
const char* end_of(const char* at, const char* end, int gaps, Test is_part) {
  for (bool in_gap = false; at != end; ++at) {
    const bool is_gap = !is_non_space(*at);
    if (is_gap ? !in_gap && gaps-- == 0 : !is_part(*at)) break;
    in_gap = is_gap;
  }
  return at;
}

/// Ordinary output is full of numbers behind "#". A frame's is followed by an address, or by a name
/// whose parameters, template arguments or source come soon, however it is broken.
bool may_be_frame(string_view rest) {
  const char* const end = rest.data() + rest.size();
  const char* at = end_of(rest.data(), end, 3, is_digit);
  if (at != end && *at == 'x') return true;
  at = end_of(at, end, 3, [](char letter) {
    return is_alphabetic(letter) || is_digit(letter) || letter == '_' || letter == ':' ||
           letter == '.' || letter == '~';
  });
  return at != end && std::strchr("(</?\"", *at) != nullptr;
}

/// The readers with an anchor whose key ends at `last`, or that is the "#" there.
[[gnu::noinline]] anchor_place match(const anchor_index& index, string_view text, std::size_t last,
                                     std::uint32_t key) {
  const char next = cursor{text.substr(last + 1, longest_anchor)}.peek();
  anchor_place found{last, 0};
  if (text[last] == '#' && is_digit(next)) {
    if (may_be_frame(text.substr(last + 1, longest_anchor))) found.readers = index.numbered;
    return found;
  }
  auto each =
      std::lower_bound(index.by_key.begin(), index.by_key.end(), key,
                       [](const anchor& one, std::uint32_t wanted) { return one.key < wanted; });
  if (each == index.by_key.end() || each->key != key) return found;
  for (unsigned letters = 1; letters < key_letters;)
    letters += is_non_space(text[--found.at]) ? 1U : 0U;
  const string_view rest = text.substr(found.at, longest_anchor);
  for (; each != index.by_key.end() && each->key == key; ++each) {
    if ((each->next_letter == 0 || each->next_letter == next) &&
        starts_with_anchor(rest, each->phrase))
      found.readers |= 1U << each->reader;
  }
  return found;
}

}  // namespace

bool starts_with_anchor(string_view text, string_view phrase) {
  const char* at = text.data();
  const char* const end = at + text.size();
  for (const char letter : phrase) {
    if (!is_non_space(letter) || letter == '^') continue;
    while (at != end && (!is_non_space(*at) || (letter == any_number && is_digit(*at)))) ++at;
    if (letter != any_number && (at == end || *at++ != letter)) return false;
  }
  return true;
}

// Where two formats have pieces that look alike, the stricter reader comes first.
const std::vector<reader>& readers() {
  static const std::vector<reader> all = {
      saved_json_reader(),    hookcheck_reader(), open_mpi_reader(), checkers_reader(),
      gdb_reader(),           tvm_reader(),       python_reader(),   messages_reader(),
      intel_fortran_reader(), headings_reader(),  ucx_reader(),      backtrace_reader()};
  return all;
}

const std::array<unsigned, 256>& readers_by_initial() {
  static const std::array<unsigned, 256> table = [] {
    std::array<unsigned, 256> sets{};
    for (std::size_t index = 0; index < readers().size(); ++index) {
      const string_view initials = readers()[index].initials;
      for (char letter = '!'; letter <= '~'; ++letter) {
        if (is_non_space(letter) &&
            (initials == any_initial || initials.find(letter) != string_view::npos))
          sets[static_cast<unsigned char>(letter)] |= 1U << index;
      }
    }
    return sets;
  }();
  return table;
}

anchor_place find_anchor(string_view text, std::size_t from, std::size_t limit) {
  static const anchor_index index;
  const std::size_t end = std::min(text.size(), limit + longest_anchor);
  const char* const letters = text.data();
  std::uint32_t key = 0;
  for (std::size_t at = from; at < end;) {
    // Most runs of eight have nothing, and cost one branch.
    for (std::uint32_t ahead = key; at + run <= end; at += run, key = ahead) {
      unsigned hits = has_number_sign(letters + at) ? 1 : 0;
#pragma GCC unroll 8
      for (std::size_t step = 0; step < run; ++step)
        hits |= index.may_be_key[hash_of(ahead = add_letter(ahead, letters[at + step]))];
      if (hits != 0) break;
    }
    for (const std::size_t last = std::min(at + run, end); at < last; ++at) {
      key = add_letter(key, letters[at]);
      if ((index.may_be_key[hash_of(key)] == 0 && letters[at] != '#') || !is_non_space(letters[at]))
        continue;
      const anchor_place found = match(index, text, at, key);
      if (found.readers != 0) return found.at < limit ? found : anchor_place{limit, 0};
    }
  }
  return {limit, 0};
}

}  // namespace triage
