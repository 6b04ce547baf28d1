#include "scanner.hpp"

#include <algorithm>

#include "anchors.hpp"
#include "markup.hpp"

namespace triage {
namespace {

constexpr std::size_t look_ahead = std::size_t{32} << 10;
constexpr std::size_t look_back = 512;
constexpr std::size_t prefix_reach = 8192;
constexpr std::size_t longest_marks = 96;
constexpr std::size_t stride = std::size_t{256} << 10;

/// Tags and prefixes may have no space behind them.
bool starts_word(char before, char letter) {
  return !is_non_space(before) || before == ']' || before == ':' ||
         (before == '=' && letter != '=');
}

}  // namespace

scanner::scanner(assembler& records) : records_(records) {
  records.set_line_counter([this] { return line_at(at_); });
}

void scanner::feed(string_view bytes) {
  for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), stride))) {
    window_.append(bytes.substr(0, stride));
    if (window_.size() < at_ + stride + look_ahead) continue;
    cleaned_ = blank_out_markup(window_, cleaned_, window_.size() - longest_markup);
    scan(window_.size() - look_ahead);
    line_at(at_);
    const std::size_t gone = std::min(at_, cleaned_) - look_back;
    window_.erase(0, gone);
    cleaned_ -= gone;
    unprefixed_ -= std::min(unprefixed_, gone);
    at_ -= gone;
    counted_ -= gone;
    last_end_ -= std::min(last_end_, gone);
  }
}

void scanner::finish() {
  blank_out_markup(window_, cleaned_, window_.size());
  scan(window_.size());
  line_at(window_.size());
  if (window_.empty() || window_.back() == '\n') --lines_;
  records_.close_all();
}

std::uint64_t scanner::line_at(std::size_t place) {
  // In runs whose count fits a byte, so that the compiler takes 16 at a time.
  constexpr std::size_t run = 240;
  for (; counted_ + run <= place; counted_ += run) {
    const char* const letters = window_.data() + counted_;
    std::uint8_t count = 0;
    for (std::size_t index = 0; index < run; ++index)
      count = static_cast<std::uint8_t>(count + (letters[index] == '\n' ? 1 : 0));
    lines_ += count;
  }
  for (; counted_ < place; ++counted_) lines_ += window_[counted_] == '\n' ? 1U : 0U;
  return lines_;
}

/// Whether no more than punctuation and the tags of empty lines lie between.
bool scanner::follows_last_piece(const char* start) const {
  const char* const previous = window_.data() + last_end_;
  for (int tags = 0; tags < 4 && start - previous < static_cast<std::ptrdiff_t>(look_back);
       ++tags) {
    if (start <= previous || std::none_of(previous, start, is_alphabetic)) return last_end_ != 0;
    const char* const earlier =
        origin_after({previous, static_cast<std::size_t>(start - previous)}).start;
    if (std::exchange(start, earlier) == earlier) break;
  }
  return false;
}

bool scanner::read_piece(unsigned candidates) {
  const string_view all = window_;
  const std::size_t first = at_ - std::min(at_, look_back);
  const origin from = origin_in_line(all.substr(first, at_ - first));
  records_.set_adjacent(follows_last_piece(from.start));
  const cursor start{all.substr(at_, look_ahead - longest_markup), from.tag};
  for (; candidates != 0; candidates &= candidates - 1) {
    const reader& format = readers()[static_cast<std::size_t>(__builtin_ctz(candidates))];
    cursor in = start;
    if (!format.read(in, from, records_)) continue;
    // A look at the next letter has moved the cursor on, which may be past the next line's tag.
    at_ = last_end_ = std::max(at_ + 1, static_cast<std::size_t>(in.end_of_taken() - all.data()));
    return true;
  }
  return false;
}

void scanner::blank_out_prefixes_near(std::size_t place) {
  if (place + prefix_reach / 2 < unprefixed_) return;
  const std::size_t from = std::max(unprefixed_, place - std::min(place, look_back));
  unprefixed_ = blank_out_prefixes(window_, from, std::min(place + prefix_reach, window_.size()));
}

void scanner::scan(std::size_t limit) {
  const std::array<unsigned, 256>& by_initial = readers_by_initial();
  anchor_place anchor = find_anchor(window_, at_, limit);
  while (at_ < limit) {
    const std::size_t before = at_;
    const unsigned listening = records_.listening();
    blank_out_prefixes_near(listening == 0 ? anchor.at : at_);
    const auto wanted_at = [&](std::size_t place) {
      const unsigned wanted = by_initial[static_cast<unsigned char>(window_[place])] & listening;
      return wanted != 0 && (place == last_end_ || starts_word(window_[place - 1], window_[place]))
                 ? wanted
                 : 0;
    };
    if (listening == 0) at_ = anchor.at;
    const std::size_t reach = std::min(anchor.at, at_ + prefix_reach / 2);
    while (at_ < reach && wanted_at(at_) == 0) ++at_;
    // The marks between two pieces are not other output, however many ranks print in step.
    const std::size_t from = std::max(before, std::min(last_end_ + longest_marks, at_));
    records_.pass(at_ - from + (at_ > last_end_ + longest_marks ? 1 : 0));
    if (at_ == limit) return;
    if (!read_piece(wanted_at(at_) | (at_ == anchor.at ? anchor.readers : 0))) ++at_;
    if (at_ > anchor.at && at_ < limit) anchor = find_anchor(window_, at_, limit);
  }
}

}  // namespace triage
