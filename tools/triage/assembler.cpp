#include "assembler.hpp"

#include <algorithm>

namespace triage {
namespace {

constexpr std::size_t budget = std::size_t{20} << 20;
constexpr std::uint64_t farthest = std::uint64_t{128} << 10;  // other output within one account
constexpr std::uint64_t farthest_words = std::uint64_t{16} << 10;
constexpr std::size_t deepest_search = 128;

// 0 is no key.
std::uint64_t pid_key(const origin& from) {
  return from.pid == 0 ? 0 : (from.host + static_cast<std::uint64_t>(from.pid)) << 1 | 1;
}
std::uint64_t rank_key(long rank) { return static_cast<std::uint64_t>(rank + 1) << 1; }

bool is_outermost(const log_frame& one) {
  constexpr string_view names[] = {"main",
                                   "MAIN__",
                                   "__libc_start_main",
                                   "__libc_start_call_main",
                                   "__libc_start_main_impl",
                                   "__libc_start_main_",
                                   "_start",
                                   "start_thread",
                                   "clone",
                                   "clone3",
                                   "__clone",
                                   "__clone3"};
  return std::find(std::begin(names), std::end(names), one.function) != std::end(names);
}

}  // namespace

ledger::book& ledger::book_of(const producer& by) {
  return *std::find_if(books_.begin(), books_.end(),
                       [&](const book& each) { return each.by == &by; });
}

account& ledger::open(const producer& by, const origin& from, standing counts_as) {
  book& in = book_of(by);
  const std::uint64_t keys[] = {pid_key(from), rank_key(from.rank), rank_key(from.joined_rank)};
  // A rank may be several processes, but only a producer that marks its lines can tell them apart.
  if (entry* earlier =
          known_as(in, keys[from.pid != 0 && (by.marks_pids || from.rank < 0) ? 0 : 1]))
    close(*earlier);
  entry& told = in.open.emplace_back();
  told.in = &in;
  told.self = std::prev(in.open.end());
  for (std::size_t index = 0; index < 3; ++index) {
    told.keys[index] = keys[index];
    // The joined rank is a guess, and gives way to an account that is still being told.
    const entry* holder = index == 2 ? known_as(in, keys[index]) : nullptr;
    if (keys[index] != 0 && (holder == nullptr || holder->is_whole))
      in.by_process[keys[index]] = &told;
  }
  told.by = &by;
  told.counts_as = counts_as;
  told.place = ++opened_;
  told.line = line_();
  told.rank = from.rank;
  told.pid = from.pid;
  told.follows = is_adjacent_ && latest_rank_ == from.rank ? latest_ : 0;
  told.bytes = sizeof told + 128;
  bytes_ += told.bytes;

  touch(told);
  keep_to_budget(told);
  return told;
}

ledger::entry* ledger::known_as(const book& in, std::uint64_t key) {
  const auto known = key == 0 ? in.by_process.end() : in.by_process.find(key);
  return known == in.by_process.end() ? nullptr : known->second;
}

account* ledger::find_by_pid(const producer& by, const origin& from) {
  return known_as(book_of(by), pid_key(from));
}

account* ledger::find(const producer& by, const origin& from,
                      const std::function<bool(const account&)>& fits) {
  book& in = book_of(by);
  if (in.open.empty()) return nullptr;
  if (by.marks_pids && from.pid != 0) return known_as(in, pid_key(from));
  for (const long rank : {from.rank, from.joined_rank}) {
    entry* own = known_as(in, rank_key(rank));
    if (own != nullptr && fits(*own)) return own;
  }
  std::size_t searched = 0;
  for (auto each = in.open.rbegin(); each != in.open.rend() && searched++ < deepest_search;
       ++each) {
    if ((from.rank < 0 || each->rank < 0 || each->rank == from.rank) && fits(*each)) return &*each;
  }
  return nullptr;
}

account* ledger::find(const producer& by, const origin& from) {
  return find(by, from, [](const account&) { return true; });
}

account* ledger::find_for_frame(const producer& by, const origin& from, std::uint64_t number) {
  constexpr std::uint64_t most_lost = 3;
  const auto is_near = [=](const account& told) {
    return number - told.next_number <= most_lost && number != 0;
  };
  account* told = find(by, from, [=](const account& each) { return each.next_number == number; });
  return told != nullptr ? told : find(by, from, is_near);
}

void ledger::set_signal(account& told, int number) {
  told.signal = number;
  if (!hookcheck::detail::is_fatal_signal(number)) told.counts_as = standing::harmless;
  if (number != SIGABRT || told.by == &last_words) return;
  origin same_rank;
  same_rank.rank = told.rank;
  auto* said = static_cast<entry*>(
      find(last_words, same_rank, [](const account& each) { return each.frames.empty(); }));
  if (said == nullptr || passed_ - said->touched_at > farthest_words) return;
  told.remark = said->remark;
  told.speaker = said->speaker;
  told.words = said->words;
  told.damage = said->damage;
  told.line = said->line;
  forget(*said);
}

void ledger::add_frame(account& told, log_frame&& one, std::uint64_t number) {
  auto& kept = static_cast<entry&>(told);
  touch(told);
  const std::uint64_t lost = number > told.next_number ? number - told.next_number : 0;
  told.next_number = number + 1;
  if (told.is_whole || told.is_muted) return;
  told.lost_frames += lost;
  const std::size_t bytes =
      2 * sizeof one + one.object.capacity() + one.function.capacity() + one.source.capacity();
  kept.bytes += bytes;
  bytes_ += bytes;
  told.is_whole = is_outermost(one) || told.frames.size() + 1 == most_frames;
  if (told.frames.empty()) told.frames.reserve(8);
  told.frames.push_back(std::move(one));
  if (told.is_whole) touch(told);
  keep_to_budget(kept);
}

void ledger::touch(account& told) {
  auto& kept = static_cast<entry&>(told);
  kept.touched_at = passed_;
  kept.in->open.splice(kept.in->open.end(), kept.in->open, kept.self);
  // Only an end mark or the outermost frames can follow in a whole account.
  const bool expects_little = told.is_whole || (told.by == &last_words && told.frames.empty());
  kept.in->listen_until = kept.in->open.size() == 1 ? 0 : kept.in->listen_until;
  kept.in->listen_until =
      std::max(kept.in->listen_until, passed_ + (expects_little ? 1024 : farthest));
  listening_ |= bit_of(*kept.in);
  latest_ = told.place;
  latest_rank_ = told.rank;
}

void ledger::forget(entry& told) {
  for (const std::uint64_t key : told.keys) {
    if (known_as(*told.in, key) == &told) told.in->by_process.erase(key);
  }
  bytes_ -= told.bytes;

  book& in = *told.in;
  in.open.erase(told.self);
  if (!in.open.empty()) return;
  in.listen_until = 0;
  listening_ &= ~bit_of(in);
}

void ledger::close(account& told) {
  has_crash_ = has_crash_ || (told.counts_as == standing::crash && !told.frames.empty());
  auto& kept = static_cast<entry&>(told);
  if (told.counts_as != standing::harmless) closed_(std::move(told));
  forget(kept);
}

/// Closes the accounts that have been silent for longest, in the fullest book.
void ledger::keep_to_budget(const entry& spared) {
  while (bytes_ > budget) {
    book* fullest = &books_.front();
    for (book& each : books_) fullest = each.open.size() > fullest->open.size() ? &each : fullest;
    if (&fullest->open.front() == &spared) return;
    close(fullest->open.front());
  }
}

void ledger::pass(std::size_t bytes) {
  passed_ += bytes;
  if (passed_ < next_check_) return;
  next_check_ = passed_ + 1024;
  for (book& each : books_) {
    if (passed_ > each.listen_until) listening_ &= ~bit_of(each);
    while (!each.open.empty() && passed_ - each.open.front().touched_at >
                                     (each.open.front().is_whole ? farthest_words : farthest))
      close(each.open.front());
  }
}

void ledger::close_all() {
  for (book& each : books_) {
    while (!each.open.empty()) close(each.open.front());
  }
}

}  // namespace triage
