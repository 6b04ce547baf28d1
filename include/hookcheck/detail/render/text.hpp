// A result for people.
#pragma once

#include "../model/route_text.hpp"
#include "../sys/process.hpp"
#include "page.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline constexpr std::size_t overview_indent = 13;
inline constexpr std::size_t finding_indent = 9;

[[gnu::noinline]] inline text describe_size(arena& memory, std::uint64_t bytes) {
  if (bytes == unlimited) return "unlimited";
  const char* const units[] = {"", " KiB", " MiB", " GiB", " TiB"};
  std::size_t unit = 0;
  for (; unit < 4 && bytes >= 1024 && (bytes % 1024 == 0 || bytes >= 10240); ++unit) bytes /= 1024;
  return format(memory, "{}{}", {bytes, units[unit]});
}

inline text describe_place(arena& memory, const host_facts& host) {
  if (host.rank < 0) return format(memory, "{}, pid {}", {host.name, host.pid});
  return format(memory, "rank {} on {}, pid {}", {host.rank, host.name, host.pid});
}

inline text group_of(const route_record& way) {
  return way.entry == nullptr ? "other calls" : group_of(way.entry);
}
inline text label_of(const route_record& way) {
  return way.entry == nullptr ? way.entry_point : label_of(way.entry);
}

/// The entry points among `routes` that go the way numbered `wanted`: by their group where that is
/// most of it, and else by name.
inline text describe_entries(arena& memory, const list<route_record>& routes,
                             const list<text>& ways, text wanted) {
  list<text> names;
  for (std::size_t index = 0; index < routes.size(); ++index) {
    if (!same(ways[index], wanted)) continue;
    std::size_t group = 0;
    std::size_t alike = 0;
    for (std::size_t other = 0; other < routes.size(); ++other) {
      if (!same(group_of(routes[other]), group_of(routes[index])) || !routes[other].usual) continue;
      ++group;
      alike += same(ways[other], wanted) ? 1U : 0U;
    }
    const bool by_group = alike == group || (2 * alike > group && alike > 8);
    names.insert(memory, !by_group ? label_of(routes[index])
                         : alike == group
                             ? group_of(routes[index])
                             : format(memory, "most of {}", {group_of(routes[index])}));
  }
  return enumerate(memory, names, 8);
}

/// One line for each way that calls go.
inline list<text> describe_routes(arena& memory, const list<route_record>& all) {
  list<route_record> routes;
  list<text> ways;
  for (const route_record& way : all) {
    const bool minor = (way.entry != nullptr && has(way.entry, libc_alias)) || !way.usual;
    if (minor && way.callers.empty() && (way.hops.size() < 2 || way.usual)) continue;
    routes.push(memory, way);
    ways.push(memory,
              format(memory, way.usual || way.callers.empty() ? "{}" : "{}, for {}",
                     {describe_hops(memory, way.hops, false), enumerate(memory, way.callers, 2)}));
  }
  list<text> shown;
  list<text> lines;
  for (const text way : ways) {
    if (shown.contains(way) || memory.exhausted()) continue;
    shown.push(memory, way);
    lines.push(memory,
               format(memory, "{} -> {}", {describe_entries(memory, routes, ways, way), way}));
  }
  return lines;
}

inline text describe_layers(arena& memory, const list<layer_record>& layers) {
  writer out{memory};
  for (const layer_record& each : layers) {
    out.separate();
    out.add(
        with_version(memory, same(each.id, unknown_layer) ? each.object : each.id, each.version));
    out.add(each.live ? " (live)" : " (dormant)");
  }
  return out.result();
}

inline void add_overview(page& out, const result& report) {
  arena& memory = out.memory();
  const host_facts& host = report.host;
  constexpr std::size_t indent = overview_indent;
  out.line("malloc is {}", {report.allocator});
  out.row(indent, "where", "{}, {}", {describe_place(memory, host), file_name(host.program)});
  for (const text line : describe_routes(memory, report.routes)) out.row(indent, "routes", line);
  out.row(indent, "layers", describe_layers(memory, report.layers));
  for (const setting& fact : host.layer_facts) {
    if (!fact.value.empty()) out.row(indent, fact.name, fact.value);
  }
  out.row(indent, "system", "glibc {}, Linux {} on {}", {host.glibc, host.kernel, host.cpu});
  out.row(indent, "preloads", host.preloads.empty() ? "none" : enumerate(memory, host.preloads));
  out.row(indent, "signals", "SIGSEGV {}, SIGBUS {}",
          {file_name(host.sigsegv), file_name(host.sigbus)});
  out.row(indent, "limits", "stack {}, core {}, locked memory {}",
          {describe_size(memory, host.stack_limit), describe_size(memory, host.core_limit),
           describe_size(memory, host.locked_limit)});
  out.row(indent, "core file", host.core_file);
  out.row(indent, "/dev/shm", host.has_shared_memory ? "{} free" : "missing",
          {describe_size(memory, host.shared_memory_free)});
  writer settings{memory};
  for (const setting& each : host.settings) {
    settings.separate(" ");
    settings.add("{}={}", {each.name, each.value});
  }
  out.row(indent, "settings", host.settings.empty() ? "none" : settings.result());
  for (const text fact : report.cleared) out.row(indent, "ruled out", fact);
}

inline void add_finding(page& out, const finding& found, const host_facts& host) {
  out.headline(found.level, found.id,
               format(out.memory(), found.repaired ? "repaired: {}" : "{}", {found.summary}));
  if (is_alarm_or_repair(found) || !found.where.empty()) {
    out.row(finding_indent, "where",
            found.where.empty() ? describe_place(out.memory(), host) : found.where);
  }
  if (found.level != severity::note) {
    for (const text way : found.routes) out.row(finding_indent, "route", way);
  }
  for (const text proof : found.evidence) out.row(finding_indent, "proof", proof);
  out.row(finding_indent, "risk", found.risk);
  if (!is_alarm_or_repair(found)) return;  // a healthy report is to fit one screen
  for (const cure& it : found.cures)
    out.row(finding_indent, "cure", describe_cure(out.memory(), it), !it.is_command);
  out.row(finding_indent, "more", "hookcheck explain {}", {found.id});
}

/// The findings and the closing count. Notes, and what went unchecked, are for the full report.
inline void add_verdict(page& out, const result& report, bool full) {
  for (const finding& found : report.findings) {
    if (full || is_alarm_or_repair(found)) add_finding(out, found, report.host);
  }
  for (const unchecked_item& item : report.unchecked) {
    if (full) out.line("unchecked: {}: {}", {item.what, item.why});
  }
  out.line(report.ignored == 0 ? "{}, {}, {} unchecked" : "{}, {}, {} unchecked, {} ignored",
           {counted(out.memory(), count_of(report.findings, severity::error), "error"),
            counted(out.memory(), count_of(report.findings, severity::warning), "warning"),
            report.unchecked.size(), report.ignored});
}

inline text render_text(arena& memory, const result& report, bool full, bool colour) {
  page out{memory, colour};
  if (full) add_overview(out, report);
  add_verdict(out, report, full);
  return out.result();
}

HOOKCHECK_DETAIL_PLAIN_END
