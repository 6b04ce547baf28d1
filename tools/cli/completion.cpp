// The script by which bash completes the command's words.
#include "commands.hpp"
#include "description.hpp"

namespace {

constexpr const char* head = R"bash(# bash completion for hookcheck
_hookcheck() {
  local line=${COMP_LINE:0:COMP_POINT} subcommand='' words='' before word
  local current=${line##* }
  read -r -a before <<<"${line%"$current"}"
  for word in "${before[@]:1}"; do
    if [[ $word == -- ]]; then
      # The program comes first, and its arguments are left to the default, which is files.
      [[ ${before[-1]} != -- || $subcommand != run ]] || mapfile -t COMPREPLY < <(compgen -c -- "$current")
      return 0
    fi
    [[ -n $subcommand || $word == -* ]] || subcommand=$word
  done
  case $subcommand in
)bash";

constexpr const char* tail = R"bash(  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  if [[ ${COMPREPLY[*]} == "$current" && $current == *= ]]; then
    COMPREPLY=()
  elif [[ ${#COMPREPLY[@]} == 1 && ${COMPREPLY[0]} == *= ]]; then
    compopt -o nospace 2>/dev/null
  fi
  # bash replaces only what follows the equals sign.
  [[ $current != *=* || $COMP_WORDBREAKS != *=* ]] || COMPREPLY=("${COMPREPLY[@]#*=}")
  return 0
}
complete -o default -F _hookcheck hookcheck
)bash";

std::string words_of(const command_description& command) {
  std::string words;
  for (const option_description& each : command.options) {
    if (each.value.empty()) words += " " + each.name;
    if (!each.value.empty() && each.choices.empty()) words += " " + each.name + "=";
    for (const std::string& choice : each.choices) words += " " + each.name + "=" + choice;
  }
  return words;
}

}  // namespace

std::string bash_completion(const command_descriptions& all) {
  std::string script = head;
  for (const command_description& each : all) {
    std::string operands;
    if (each.name.empty()) {
      for (const command_description& other : all) operands += " " + other.name;
    } else if (each.name == "explain") {
      for (const std::string& id : explained_ids()) operands += " " + id;
    } else if (each.name == "run") {
      operands = "--";
    }
    // Where files are wanted, a word without a dash is left to the default.
    script += "    '" + each.name + "') if [[ $current == -* ]]; then words='" + words_of(each) +
              "'; else words='" + operands + "'; fi ;;\n";
  }
  return script + tail;
}
