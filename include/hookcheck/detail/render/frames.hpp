// Frames as JSON, for crashes and for the guard's violations.
#pragma once

#include "../stack/frame.hpp"
#include "json_writer.hpp"

HOOKCHECK_DETAIL_COLD_BEGIN

inline void add_frames(json_writer& json, const char* key, range<frame> frames) {
  json.objects(key, frames, [&](const frame& one) {
    json.string_or_null("object", one.object);
    json.string_or_null("function", one.function);
    json.string_or_null("source", one.source);
    json.string_or_null(
        "address", one.instruction == 0 ? "" : format(json.memory(), "{}", {hex{one.instruction}}));
    json.number_or_null("object_offset", one.in_object, one.in_object != 0);
    json.number_or_null("function_offset", one.in_function, one.in_function != 0);
    if (!one.build_id.empty()) json.string("build_id", one.build_id);
    if (one.is_return_address) json.literal("return_address", "true");
    if (one.is_inlined) json.literal("inlined", "true");
  });
}

HOOKCHECK_DETAIL_COLD_END
