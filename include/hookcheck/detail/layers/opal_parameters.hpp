// Open MPI's MCA parameters, as far as they can be read from outside it.
#pragma once

#include "../sys/shell_word.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Whether a selection such as "^patcher" or "a,b" leaves `component` out.
inline bool deselects(text selection, text component) {
  const bool negated = starts_with(selection, "^");
  return !selection.empty() && lists(after(selection, negated ? 1 : 0), component) == negated;
}

/// An MCA parameter, from the environment or else from the user's or the installation's file.
inline text mca_parameter(const object& opal, text name, arena& memory) {
  const text variable_name = format(memory, "OMPI_MCA_{}", {name});
  if (is_set(variable_name.data())) return variable(variable_name.data());
  const text directory{opal.path.data(), opal.path.size() - opal.name.size()};
  for (const text path : {format(memory, "{}/.openmpi/mca-params.conf", {variable("HOME")}),
                          format(memory, "{}../etc/openmpi-mca-params.conf", {directory})}) {
    text found;
    for (text rest = read_file(memory, path.data()); !rest.empty();) {
      text line = take_until(rest, "\n");
      writer packed{memory, 0};
      for (const char letter : line) {  // as in Open MPI, a "#" after a value is a part of it
        if (letter != ' ' && letter != '\t') packed.add(letter);
      }
      text value = packed.result();
      if (same(take_until(value, "="), name)) found = value;
    }
    if (!found.empty()) return found;
  }
  return "";
}

/// The line that leaves the transports `unwanted` out of `selection`, which may be empty.
inline text without_btls(text selection, range<text> unwanted, arena& memory) {
  const bool negated = selection.empty() || starts_with(selection, "^");
  list<text> names;
  for (text rest = after(selection, negated ? 1 : 0); !rest.empty();) {
    const text name = take_until(rest, ",");
    bool is_unwanted = false;
    for (const text each : unwanted) is_unwanted = is_unwanted || same(each, name);
    if (!is_unwanted) names.push(memory, name);
  }
  for (const text each : negated ? unwanted : range<text>{}) names.push(memory, each);
  writer value{memory};
  for (const text name : names) {
    value.separate(",");
    value.add(name);
  }
  return format(memory, "export OMPI_MCA_btl={}{}",
                {negated ? "^" : "", shell_word(memory, value.result())});
}

HOOKCHECK_DETAIL_PLAIN_END
