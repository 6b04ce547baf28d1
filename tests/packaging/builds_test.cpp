// hookcheck's own two builds, as a packager runs them.
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "../consumers/consumers.hpp"

using namespace support;
using namespace consumers;

namespace {

/// Those flags of a compiler's command line that decide what code it makes.
std::set<std::string> code_flags(const std::string& line) {
  std::set<std::string> flags;
  std::string level = "-O0";
  std::istringstream in{line};
  for (std::string word; in >> word;) {
    const auto starts = [&](const char* prefix) { return word.rfind(prefix, 0) == 0; };
    if (starts("-O")) level = word;
    if (starts("-std=") || starts("-m") || word == "-DNDEBUG" || starts("-D_")) flags.insert(word);
    if (starts("-f") && !starts("-fdiagnostics")) flags.insert(word);
    if (word == "-U_FILE_OFFSET_BITS") flags.erase("-D_FILE_OFFSET_BITS=64");
  }
  flags.insert(level);
  return flags;
}

/// The flags of each source that the build in `folder` compiles.
std::map<std::string, std::set<std::string>> compilations(const std::filesystem::path& folder) {
  std::map<std::string, std::set<std::string>> found;
  for (const auto& each : nlohmann::json::parse(read_file(folder / "compile_commands.json"))) {
    found[canonical(folder / each.at("file").get<std::string>())] = code_flags(each.at("command"));
  }
  return found;
}

}  // namespace

TEST_CASE("Meson compiles the same sources as CMake, with the same optimisation") {
  const auto [cmake_type, meson_type] = GENERATE(table<std::string, std::string>(
      {{"", ""}, {"-DCMAKE_BUILD_TYPE=None", "--buildtype=plain -Db_ndebug=false"}}));
  const scratch folder;
  expect_success("cd " + folder.path + "\ncmake -S " + source_root +
                 " -B by_cmake -G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON " + cmake_type +
                 "\nmeson setup by_meson " + source_root + " " + meson_type);
  const auto by_cmake = compilations(folder.path + "/by_cmake");
  auto by_meson = compilations(folder.path + "/by_meson");
  CHECK(by_cmake.count(std::filesystem::canonical(source_root + "/tools/cli/main.cpp")) == 1);
  CHECK(by_meson.size() == by_cmake.size());
  for (const auto& [source, flags] : by_cmake) {
    INFO(source);
    CHECK(by_meson[source] == flags);
  }
}

TEST_CASE("Meson builds and installs it, with the files that CMake installs") {
  expect_consumers(
      "meson setup b " + source_root +
      " --prefix=$PWD/p --libdir=lib --buildtype=plain; meson test -C b; meson install -C b\n"
      "test -s p/include/hookcheck_single.hpp\n"
      "p/bin/hookcheck run --guard -- p/bin/hookcheck explain dead-hook\n" +
      install +
      "files() { find $1 ! -type d -printf '%P\\n' | grep -v ^share/cmake/ | sort; }\n"
      "diff <(files moved) <(files p); diff -r {moved,p}/include; diff -r {moved,p}/share/doc\n"
      "diff " +
      build_root +
      "/tools/findings.inc b/tools/findings.inc\n"
      "export PKG_CONFIG_PATH=$PWD/p/share/pkgconfig:$PWD/p/lib/pkgconfig "
      "LD_LIBRARY_PATH=$PWD/p/lib\n" +
      by_meson);
}

TEST_CASE("the installed command finds its libraries under any bindir and libdir") {
  // One is deep within the prefix, and the other outside it.
  const std::string build = GENERATE(
      "cmake -S " + source_root +
          " -B b -G Ninja -DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_PREFIX=$PWD/p "
          "-DCMAKE_INSTALL_BINDIR=libexec/tools/bin -DCMAKE_INSTALL_LIBDIR=$PWD/elsewhere/lib64",
      "meson setup b " + source_root +
          " --buildtype=plain --prefix=$PWD/p --bindir=libexec/tools/bin "
          "--libdir=$PWD/elsewhere/lib64");
  const std::string maps =
      expect_success(reuse_objects + build +
                     " >log; ninja -C b install >log; rm -r b\n"
                     "p/libexec/tools/bin/hookcheck run --guard --crash -- cat /proc/self/maps");
  for (const std::string& name : support::words{"run", "guard", "crash"}) {
    CHECK(contains(maps, "/elsewhere/lib64/hookcheck/libhookcheck-" + name + ".so"));
  }
}
