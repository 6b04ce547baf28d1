// A job's result as text and as JSON.
#pragma once

#include "../render/json.hpp"
#include "../render/text.hpp"
#include "job_result.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline text render_job_text(arena& memory, const job_result& job, bool full, bool colour) {
  page out{memory, colour};
  if (!job.library.path.empty()) {
    out.line(job.library.version.empty() ? "MPI is {}{}" : "MPI is {} ({})",
             {job.library.version, job.library.path});
  }
  if (!job.transport.empty()) out.line("the messages went {}", {job.transport});
  if (full && !job.merged.layers.empty()) add_overview(out, job.merged);
  for (const layer_group& each : job.setups) {
    const result& most = *job.setups[0].report;
    const text ranks = describe_ranks(memory, each.ranks, each.report->host.name);
    if (each.report == &most) {
      if (full || job.setups.size() > 1) out.line("{}: malloc is {}", {ranks, most.allocator});
      continue;
    }
    out.line("{} {}: malloc is {}",
             {ranks, each.ranks.count == 1 ? "differs" : "differ", each.report->allocator});
    const list<layer_record> extra = layers_only_in(memory, *each.report, most);
    const list<layer_record> missing = layers_only_in(memory, most, *each.report);
    if (!extra.empty()) out.row(finding_indent, "has", describe_layers(memory, extra));
    if (!missing.empty()) out.row(finding_indent, "lacks", describe_layers(memory, missing));
  }
  add_verdict(out, job.merged, full);
  return out.result();
}

inline text render_job_json(arena& memory, const job_result& job) {
  json_writer json{memory, 16 << 10};
  json.open_document();
  add_json_members(json, job.merged);
  json.open("job", '{');
  json.literal("size", job.size);
  if (!job.library.path.empty()) {
    json.string("library", job.library.path);
    json.string_or_null("library_version", job.library.version);
  }
  if (!job.transport.empty()) json.string("transport", job.transport);
  json.objects("groups", job.setups, [&](const layer_group& each) {
    json.string("where", describe_ranks(memory, each.ranks, each.report->host.name));
    json.literal("count", each.ranks.count);
    json.string("malloc", each.report->allocator);
    add_json_layers(json, each.report->layers);
  });
  json.close('}');
  return json.close_document("job");
}

HOOKCHECK_DETAIL_COLD_END
