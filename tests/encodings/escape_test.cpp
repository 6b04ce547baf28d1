// Any bytes come out as text.
#include <catch2/catch.hpp>
#include <hookcheck/detail/render/escape.hpp>
#include <hookcheck/detail/rules/cures.hpp>
#include <nlohmann/json.hpp>
#include <random>
#include <support/run.hpp>

using namespace hookcheck::detail;

namespace {

std::string random_text(std::mt19937& random, bool valid) {
  const char* const parts[] = {"a",
                               " ",
                               "\"",
                               "'",
                               "\\",
                               "$",
                               "{}",
                               "\n",
                               "\033",
                               "\x7f",
                               "\xc2\x9b",
                               "\xc3\xa9",
                               "\xe2\x80\xa8",
                               "\xf0\x9f\x90\x9b"};
  std::string made;
  for (auto count = random() % 12 + 1; count > 0; --count) {
    if (valid || random() % 2 == 0) {
      made += parts[random() % std::size(parts)];
    } else {
      made += static_cast<char>(random() % 255 + 1);
    }
  }
  return made;
}

}  // namespace

TEST_CASE("a JSON string parses for any bytes, and gives valid text back unchanged") {
  std::mt19937 random{1};
  arena memory;
  for (int round = 0; round < 4000; ++round) {
    const bool valid = round % 2 == 0;
    const std::string raw = random_text(random, valid);
    writer out{memory};
    add_json_string(out, raw);
    const std::string parsed = nlohmann::json::parse(out.result());
    if (valid) REQUIRE(parsed == raw);
  }
}

TEST_CASE("text for a terminal is valid and has no controls") {
  std::mt19937 random{2};
  arena memory;
  for (int round = 0; round < 4000; ++round) {
    const std::string shown{printable(memory, random_text(random, false))};
    REQUIRE_NOTHROW(nlohmann::json(shown).dump());
    REQUIRE(std::none_of(shown.begin(), shown.end(),
                         [](unsigned char byte) { return byte < 32 || byte == 127; }));
    REQUIRE_FALSE(support::contains(shown, "\xc2\x9b"));
  }
}

TEST_CASE("the shell reads a quoted word back as it was") {
  std::mt19937 random{3};
  arena memory;
  std::string command = "printf '%s|'";
  std::string expected;
  for (int round = 0; round < 300; ++round) {
    const std::string raw = random_text(random, round % 2 == 0);
    command += " " + std::string{printable(memory, shell_word(memory, raw))};
    expected += raw + "|";
  }
  CHECK(support::run("", command).out == expected);
}
