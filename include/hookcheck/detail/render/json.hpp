// A result as one JSON object on one line. docs/report.md describes the format.
#pragma once

#include "../layers/known.hpp"
#include "json_writer.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

inline void add_json_layers(json_writer& json, const list<layer_record>& layers) {
  json.objects("layers", layers, [&](const layer_record& each) {
    json.string("id", each.id);
    json.string("state", each.live ? "live" : "dormant");
    json.string("object", each.object);
    json.string_or_null("version", each.version);
  });
}

inline void add_json_routes(json_writer& json, const list<route_record>& routes) {
  json.objects("routes", routes, [&](const route_record& way) {
    json.string("entry_point", way.entry_point);
    json.literal("usual", way.usual ? "true" : "false");
    json.objects("hops", way.hops, [&](const hop_record& step) {
      json.string("mechanism", name_of(step.how));
      json.string("layer", step.layer);
      json.string_or_null("object", step.object);
      json.literal("offset", step.offset);
    });
    json.strings("callers", way.callers);
  });
}

inline void add_json_findings(json_writer& json, const list<finding>& findings) {
  json.objects("findings", findings, [&](const finding& each) {
    json.string("id", each.id);
    json.string("severity", name_of(each.level));
    json.strings("layers", each.layers);
    json.strings("entry_points", each.entry_points);
    json.string("summary", each.summary);
    json.strings("routes", each.routes);
    json.strings("evidence", each.evidence);
    json.string("risk", each.risk);
    json.open("cures", '[');
    for (const cure& it : each.cures) json.string("", describe_cure(json.memory(), it));
    json.close(']');
    json.objects("cure_records", each.cures, [&](const cure& it) {
      json.string("words", it.words);
      json.literal("is_command", it.is_command ? "true" : "false");
      json.string_or_null("price", it.price);
    });
    if (each.repaired) json.literal("repaired", "true");
    if (!each.where.empty()) json.string("where", each.where);
  });
}

inline void add_json_unchecked(json_writer& json, const list<unchecked_item>& items) {
  json.objects("unchecked", items, [&](const unchecked_item& item) {
    json.string("what", item.what);
    json.string("why", item.why);
  });
}

inline void add_json_host(json_writer& json, const host_facts& host) {
  json.open("host", '{');
  json.string("name", host.name);
  json.string("program", host.program);
  json.literal("pid", host.pid);
  json.number_or_null("rank", static_cast<std::uint64_t>(host.rank), host.rank >= 0);
  json.string("glibc", host.glibc);
  json.string("kernel", host.kernel);
  json.string("cpu", host.cpu);
  json.strings("preloads", host.preloads);
  json.string("sigsegv", host.sigsegv);
  json.string("sigbus", host.sigbus);
  json.number_or_null("stack_limit", host.stack_limit, host.stack_limit != unlimited);
  json.number_or_null("core_limit", host.core_limit, host.core_limit != unlimited);
  json.number_or_null("locked_limit", host.locked_limit, host.locked_limit != unlimited);
  json.string("core_file", host.core_file);
  json.number_or_null("shared_memory_free", host.shared_memory_free, host.has_shared_memory);
  for (const layer* kind : known_layers) {
    if (kind->describe != nullptr)
      json.string_or_null(kind->id, value_of(host.layer_facts, kind->id));
  }
  json.open("settings", '{');
  for (const setting& each : host.settings) json.string(each.name.data(), each.value);
  json.close('}');
  json.close('}');
}

inline void add_json_members(json_writer& json, const result& report) {
  json.literal("ok", count_of(report.findings, severity::error) == 0 ? "true" : "false");
  json.string("malloc", report.allocator);
  add_json_layers(json, report.layers);
  add_json_routes(json, report.routes);
  add_json_findings(json, report.findings);
  add_json_unchecked(json, report.unchecked);
  json.strings("cleared", report.cleared);
  json.literal("ignored", report.ignored);
  add_json_host(json, report.host);
}

/// With a newline.
inline text render_json(arena& memory, const result& report) {
  json_writer json{memory, 16 << 10};
  json.open_document();
  add_json_members(json, report);
  return json.close_document("report");
}

HOOKCHECK_DETAIL_PLAIN_END
