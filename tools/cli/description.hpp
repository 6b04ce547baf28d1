// The command's options as plain data, from which its man page and its completion are made.
#pragma once

#include <string>
#include <vector>

struct option_description {
  std::string name;   ///< "--format"
  std::string value;  ///< what stands for its value, such as "PATH"; empty if it needs none
  std::vector<std::string> choices;  ///< the values that it takes, if they are few
  std::string words;
};

struct command_description {
  std::string name;  ///< empty for the command itself
  std::string operands;
  std::string words;
  std::vector<option_description> options;
};

/// The first is the command itself, and the others are its subcommands.
using command_descriptions = std::vector<command_description>;

/// What follows an option's name, such as "=PATH" or "[=on|off]".
std::string value_syntax(const option_description& it);

std::string man_page(const command_descriptions& all);
std::string bash_completion(const command_descriptions& all);
