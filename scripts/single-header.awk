# Prints the single header. Run it as: awk -v root=include/hookcheck -f single-header.awk
# Each file goes in once, after the files that it includes, under an #if that holds wherever one of
# the chains of #include that lead to it is live.

function fail(message) {
  print "single-header.awk: " message > "/dev/stderr"
  exit 1
}

function tidy(path) {
  while (sub(/[^\/.][^\/]*\/\.\.\//, "", path)) {}
  return path
}

function both(left, right) {
  return left == "" || right == "" ? left right : left " && " right
}

function condition_of(directive,  word) {
  sub(/[ \t]*\/[\/*].*/, "", directive)
  split(directive, word, " ")
  if (word[1] == "#ifdef") return "defined(" word[2] ")"
  if (word[1] == "#ifndef") return "!defined(" word[2] ")"
  return "(" substr(directive, length(word[1]) + 2) ")"
}

# Keeps the text of a file apart from its includes, and the condition under which each is reached.
function load(name,  path, folder, line, status, depth, branch, passed, word, count, level) {
  if (name in body) return
  body[name] = ""
  path = root "/" name
  folder = name
  sub(/[^\/]*$/, "", folder)
  while ((status = getline line < path) > 0) {
    if (line ~ /^#if/) {
      passed[++depth] = ""
      branch[depth] = condition_of(line)
    } else if (line ~ /^#(else|elif)/) {
      passed[depth] = both(passed[depth], "!" branch[depth])
      branch[depth] = line ~ /^#elif/ ? condition_of(line) : ""
    } else if (line ~ /^#endif/) {
      depth--
    } else if (line ~ /^#define /) {
      split(line, word, /[ (]/)
      definer[word[2]] = name
    }
    if (line ~ /^#include "/) {
      split(line, word, "\"")
      count = ++includes[name]
      included[name, count] = tidy(folder word[2])
      for (level = 1; level <= depth; level++) {
        reached_if[name, count] = both(reached_if[name, count], both(passed[level], branch[level]))
      }
    } else if (line != "#pragma once") {
      body[name] = body[name] line "\n"
    }
  }
  if (status < 0) fail("cannot read " path)
  close(path)
}

# Notes that a file, and so all that it includes, is needed where `condition` holds.
function need(name, condition,  at, count, word) {
  load(name)
  for (at = 1; at <= needs[name]; at++) {
    if (needed_if[name, at] == "" || index(condition, needed_if[name, at]) == 1) return
  }
  needed_if[name, ++needs[name]] = condition
  for (count = split(condition, word, /[^A-Za-z0-9_]+/); count > 0; count--) tested[++tests] = word[count]
  for (at = 1; at <= includes[name]; at++) need(included[name, at], both(condition, reached_if[name, at]))
}

function emit(name,  at, guard, condition, count, word) {
  if (name in started) return
  started[name] = 1
  for (at = 1; at <= includes[name]; at++) emit(included[name, at])
  for (at = 1; at <= needs[name]; at++) {
    if (needed_if[name, at] == "") {
      condition = ""
      break
    }
    condition = condition (at > 1 ? " || " : "") "(" needed_if[name, at] ")"
  }
  for (count = split(condition, word, /[^A-Za-z0-9_]+/); count > 0; count--) {
    if (word[count] in definer && !(definer[word[count]] in printed)) {
      fail(name " must come both before and after the definition of " word[count])
    }
  }
  # A guard for each file, so that including it again with another macro adds that header.
  guard = "HOOKCHECK_SINGLE_" toupper(name)
  gsub(/[^A-Z0-9]/, "_", guard)
  print "#if " both("!defined(" guard ")", condition == "" ? "" : "(" condition ")")
  printf "#define %s\n%s#endif\n", guard, body[name]
  printed[name] = 1
}

BEGIN {
  print "// hookcheck in one file: hookcheck.hpp, guard.hpp and annotate.hpp. For the other headers, define"
  print "// HOOKCHECK_WITH_MPI, _REPAIR, _CRASH, _CATCH2, _GUARD_NEW or _GUARD_MALLOC before including it."
  always = split("hookcheck annotate guard", header, " ")
  total = always + split("mpi repair crash catch2 guard_new guard_malloc", optional, " ")
  for (each = always + 1; each <= total; each++) header[each] = optional[each - always]
  for (each = 1; each <= total; each++) {
    need(header[each] ".hpp", each <= always ? "" : "defined(HOOKCHECK_WITH_" toupper(header[each]) ")")
  }
  # The macros that the conditions test must be defined first.
  for (each = 1; each <= tests; each++) if (tested[each] in definer) emit(definer[tested[each]])
  for (each = 1; each <= total; each++) emit(header[each] ".hpp")
}
