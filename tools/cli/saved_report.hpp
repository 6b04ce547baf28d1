// From a saved JSON document back to what it was made of.
#pragma once

#include <hookcheck/detail/model/result.hpp>
#include <nlohmann/json.hpp>
#include <string>

struct saved_document {
  enum class sort : unsigned char { report, violations, crashes } kind;
  hookcheck::detail::result report;  ///< of an inspection, a job or a comparison
  nlohmann::json violations;
};

/// It throws `std::runtime_error`, with words for the user, if `object` is no document of ours.
saved_document read_saved_document(hookcheck::detail::arena& memory, const std::string& object);
