// The manual, as it is installed.
#include <filesystem>

#include "consumers.hpp"

using namespace support;
using namespace consumers;
namespace fs = std::filesystem;

namespace {

/// "page: target" for each relative link of the pages under `manual` that leads to no file.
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
      const std::string target = text.substr(at, text.find_first_of("#)", at) - at);
      if (!contains(target, "://") && !fs::exists(page.parent_path() / target)) {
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
