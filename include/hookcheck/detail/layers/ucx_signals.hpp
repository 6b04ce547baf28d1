// UCX's libucs, which takes the fault signals when it is loaded. Its handler prints, puts the
// earlier one back and calls `raise`, so that the earlier one gets no fault address.
#pragma once

#include "../sys/mappings.hpp"
#include "../sys/signals.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// src/ucs/debug/debug.c keeps the earlier actions in a static khash from signal to
/// `struct sigaction*`. This is that table's head, which is known by its contents.
struct ucx_action_table {
  std::uint32_t buckets, size, occupied, upper_bound;
  address flags, keys, values;

  bool is_plausible() const {
    return buckets >= 4 && buckets <= 64 && (buckets & (buckets - 1)) == 0 && size != 0 &&
           size <= occupied && occupied <= buckets && upper_bound == (buckets * 77 + 50) / 100;
  }
};

inline bool read_ucx_action(const ucx_action_table& table, int number, address& handler) {
  const safe_reader reader;
  std::uint32_t flags[4] = {};  // two bits for each bucket, both clear if it is in use
  int keys[64] = {};
  if (!reader.read(table.flags, flags, table.buckets <= 16 ? 4 : table.buckets / 4) ||
      !reader.read(table.keys, keys, table.buckets * sizeof(int)))
    return false;
  address action = 0;
  for (std::uint32_t index = 0; index < table.buckets; ++index) {
    if ((flags[index / 16] >> index % 16 * 2 & 3) != 0) continue;
    if (keys[index] <= 0 || keys[index] >= _NSIG) return false;
    if (keys[index] == number) action = reader.word_at(table.values + index * sizeof(address));
  }
  return action != 0 && reader.read(action, &handler, sizeof handler);
}

__attribute__((no_sanitize_address, no_sanitize_thread)) inline bool read_replaced_by_ucx(
    const object& ucs, int number, address& handler) {
  // Each signal is asked for in turn, so the search starts where the last one has ended.
  static std::size_t last = 0;
  constexpr std::size_t table_words = sizeof(ucx_action_table) / sizeof(address);
  const range<address> variables = variables_of(ucs.image, true);
  const address* words = variables.begin();
  const std::size_t places =
      variables.size() < table_words ? 0 : variables.size() - table_words + 1;
  for (std::size_t left = places, at = load(last); left > 0; --left, ++at) {
    if (at >= places) at = 0;
    const auto* head = reinterpret_cast<const volatile ucx_action_table*>(words + at);
    if (head->buckets < 4 || head->buckets > 64) continue;
    const ucx_action_table table{head->buckets, head->size, head->occupied, head->upper_bound,
                                 head->flags,   head->keys, head->values};
    if (!table.is_plausible() || !read_ucx_action(table, number, handler)) continue;
    store(last, at);
    return true;
  }
  return false;
}

inline cure leave_signals_to_others(const snapshot& process, const object& /*ucs*/,
                                    unsigned signals, bool /*holds_one*/, arena& memory) {
  const bool is_chosen = is_set("UCX_ERROR_SIGNALS");
  const text chosen = setting_of(process, "UCX_ERROR_SIGNALS");
  writer kept{memory};
  for (const int number : {SIGILL, SIGSEGV, SIGBUS, SIGFPE}) {
    const text name = signal_abbreviation(number);
    if ((signals & signal_bit(number)) != 0 || (is_chosen && !contains(chosen, name))) continue;
    kept.separate(",");
    kept.add("SIG{}", {name});
  }
  return command(format(memory, "export UCX_ERROR_SIGNALS={}", {kept.result()}),
                 "UCX then prints no backtrace at such a fault");
}

HOOKCHECK_DETAIL_PLAIN_END
