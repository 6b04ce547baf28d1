// Which way the messages of the transfer trial went, and whether they met a registration cache.
#pragma once

#include "../layers/known.hpp"
#include "../sys/descriptors.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

/// Counts that are read before the messages and after them.
struct traffic_counts {
  std::uint64_t tcp_bytes;
  std::uint64_t cache_hits;
};

inline traffic_counts read_traffic_counts(const snapshot& process, arena& memory) {
  traffic_counts counts{tcp_bytes_received(memory), 0};
  const safe_reader reader;
  for (const listener& each : process.listeners) {
    for (const address count : each.hit_counts) counts.cache_hits += reader.word_at(count);
  }
  return counts;
}

/// The network adapters that the process drives by itself: verbs, Slingshot, Omni-Path, Aries, BXI.
inline list<text> open_adapters(arena& memory) {
  list<text> names;
  for (const text path : open_devices(memory)) {
    if (starts_with(path, "/dev/infiniband/uverbs")) {
      const text where = format(memory, "/sys/class/infiniband_verbs/{}/ibdev", {file_name(path)});
      const text name = read_file(memory, where.data());
      names.insert(memory, name.empty() ? file_name(path) : name);
    } else if (matches("cxi* hfi1* kgni* bxi*", after(path, sizeof "/dev"))) {
      names.insert(memory, file_name(path));
    }
  }
  return names;
}

/// What the messages have shown.
struct observed_traffic {
  bool by_tcp;
  bool between_hosts;
  bool met_cache;
};

/// It completes "the messages went".
inline text describe_transport(const snapshot& process, const observed_traffic& seen,
                               arena& memory) {
  const text adapters = enumerate(memory, open_adapters(memory), 4);
  writer out{memory};
  if (seen.by_tcp) {
    out.add("over TCP");
  } else if (!adapters.empty() && (seen.between_hosts || seen.met_cache)) {
    out.add("over {}", {adapters});
  } else {
    out.add(seen.between_hosts ? "by a transport that is neither TCP nor a known adapter"
                               : "within one host");
  }
  for (const object& each : process.objects) {
    const auto describe = extras_of(each.kind).describe_transport;
    const text choice = describe == nullptr || !each.settled ? "" : describe(process, each, memory);
    if (!choice.empty() && !contains(out.result(), choice)) out.add("; {}", {choice});
  }
  return out.result();
}

/// The trial's buffers are the host's.
inline void admit_gpu_memory(snapshot& process, arena& memory) {
  list<text> kinds;
  for (const layer* kind : known_layers) {
    if (kind->is_installed != nullptr && kind->is_installed(memory)) kinds.push(memory, kind->name);
  }
  if (kinds.empty()) return;
  leave_unchecked(
      process, memory, "transfers of GPU memory",
      format(memory, "this machine has a GPU for {}, and the trial uses only host memory",
             {enumerate(memory, kinds)}));
}

HOOKCHECK_DETAIL_COLD_END
