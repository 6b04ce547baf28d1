#include "installation.hpp"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include <hookcheck/detail/stack/names.hpp>
#include <map>

#include "../cli/elf_file.hpp"

namespace {

namespace fs = std::filesystem;
using namespace hookcheck::detail;

/// Of the MPI libraries in one folder, the one that comes first here is taken.
enum class preference {
  linked_by_lmpi,
  called_libmpi,
  other_name,
  standard_abi,
  unknown_interface
};

preference preference_of(const fs::path& file, const mpi_family* family) {
  if (family == nullptr) return preference::unknown_interface;
  if (family == &standard_abi_family) return preference::standard_abi;
  if (file.filename() == "libmpi.so") return preference::linked_by_lmpi;
  return matches("libmpi.so.*", file.filename().string()) ? preference::called_libmpi
                                                          : preference::other_name;
}

/// The name by which the loader would open `file` for a linked program.
fs::path by_soname(const fs::path& file, elf_file& library) {
  for (const fs::path& folder : {file.parent_path(), resolved(file).parent_path()}) {
    fs::path named = folder / library.soname();
    if (resolved(named) == resolved(file)) return named;
  }
  return file;
}

/// Only files whose names match `patterns` are opened.
paths best_in(const fs::path& folder, const char* patterns, const mpi_family* kind) {
  std::map<preference, std::map<fs::path, fs::path>> found;  // each by its resolved path
  std::map<const mpi_family*, fs::path> natives;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator{folder, unreadable}) {
    const fs::path& file = entry.path();
    if (!matches(patterns, file.filename().string()) || !entry.is_regular_file(unreadable))
      continue;
    elf_file library{file};
    if (!library.defines(mpi_library_symbol)) continue;
    const mpi_family* family =
        mpi_interface([&](symbol_name name) { return library.defines(name); });
    const bool is_native = family == &open_mpi_family || family == &mpich_family;
    if (kind != nullptr && is_native && family != kind) continue;
    if (is_native) natives[family] = by_soname(file, library);
    found[preference_of(file, family)][resolved(file)] = by_soname(file, library);
  }
  if (natives.size() > 1) return {natives[&open_mpi_family], natives[&mpich_family]};
  paths best;
  if (found.empty()) return best;
  for (const auto& each : found.begin()->second) best.push_back(each.second);
  return best;
}

}  // namespace

fs::path resolved(const fs::path& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

fs::path system_library_folder() {
  Dl_info libc{};
  dladdr(reinterpret_cast<void*>(&gnu_get_libc_version), &libc);
  return resolved(fs::path{libc.dli_fname}.parent_path());
}

paths folders_beside(const fs::path& program) {
  const fs::path prefix = program.parent_path().parent_path();
  // Debian's folder is named as libc's.
  return {prefix / "lib", prefix / "lib64", prefix / "lib/release",
          prefix / "lib" / system_library_folder().filename()};
}

paths mpi_libraries_in(const paths& folders, const mpi_family* kind) {
  // Each rank does this, often on a shared file system, so the likely files are opened first.
  for (const char* patterns : {"lib*mpi*", "lib*.so*"}) {
    for (const fs::path& folder : folders) {
      if (paths best = best_in(folder, patterns, kind); !best.empty()) return best;
    }
  }
  return {};
}
