// The manual, as it is installed.
#include <filesystem>
#include <sstream>

#include "consumers.hpp"

using namespace support;
using namespace consumers;
namespace fs = std::filesystem;

namespace {

/// Whether the page has a heading to which a link with that anchor leads.
bool has_anchor(const fs::path& page, const std::string& anchor) {
  std::istringstream lines{read_file(page)};
  for (std::string line; std::getline(lines, line);) {
    if (line.rfind('#', 0) != 0) continue;
    std::string own;
    for (const unsigned char letter : line.substr(line.find(' ') + 1)) {
      if (std::isalnum(letter) != 0) own += static_cast<char>(std::tolower(letter));
      if (letter == ' ' || letter == '-') own += '-';
    }
    if (own == anchor) return true;
  }
  return false;
}

/// "page: target" for each relative link of the pages under `manual` that leads nowhere.
words broken_links(const fs::path& manual) {
  words broken;
  for (const fs::path& page : fs::recursive_directory_iterator{manual}) {
    if (page.extension() != ".md") continue;
    std::string text = read_file(page);
    // In code, `](` is a lambda or a call.
    for (std::size_t at = 0; (at = text.find("```")) != std::string::npos;) {
      text.erase(at, text.find("```", at + 3) + 3 - at);
    }
    for (std::size_t at = 0; (at = text.find("](", at)) != std::string::npos;) {
      at += 2;
      const std::string target = text.substr(at, text.find(')', at) - at);
      const std::size_t mark = target.find('#');
      const fs::path file = mark == 0 ? page : page.parent_path() / target.substr(0, mark);
      if (contains(target, "://")) continue;
      if (!fs::exists(file) ||
          (mark != std::string::npos && !has_anchor(file, target.substr(mark + 1)))) {
        broken.push_back(page.filename().string() + ": " + target);
      }
    }
  }
  return broken;
}

}  // namespace

TEST_CASE("the installed manual has the README and every file that it points to") {
  const scratch prefix;
  expect_success("cmake --install " + build_root + " --prefix " + prefix.path);
  const fs::path manual = prefix.path + "/share/doc/hookcheck";
  CHECK(fs::exists(manual / "README.md"));
  CHECK(broken_links(manual) == words{});

  fs::remove_all(manual / "examples");
  CHECK(contains(broken_links(manual), "../examples/"));
}
