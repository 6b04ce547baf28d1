project('hookcheck', 'cpp',
  version: files('VERSION'),
  meson_version: '>=0.59',
  default_options: ['cpp_std=c++17', 'buildtype=release', 'b_ndebug=if-release'])

# Meson defines it, which turns a call of mmap into one of mmap64. The code is to be the same as CMake's.
add_project_arguments('-U_FILE_OFFSET_BITS', language: 'cpp')

# Both are parts of libc from glibc 2.34 on.
system = [dependency('threads'), meson.get_compiler('cpp').find_library('dl')]
hookcheck_dep = declare_dependency(include_directories: 'include', dependencies: system)
meson.override_dependency('hookcheck', hookcheck_dep)

top_level = not meson.is_subproject()
# CMakeLists.txt says why what we compile carries a private C++ runtime.
self_contained = ['-Wl,--exclude-libs,ALL']
static_runtime = ['-static-libstdc++', '-static-libgcc']
if meson.get_compiler('cpp').links('int main(int count, char**) { if (count > 9) throw count; }',
    args: static_runtime, name: 'a static C++ runtime')
  self_contained += static_runtime
endif
subdir('bindings')
subdir('compiled')

if top_level
  install_subdir('include/hookcheck', install_dir: get_option('includedir'))
  fs = import('fs')
  foreach part : fs.read('cmake/manual.txt').split()
    folder = get_option('datadir') / 'doc' / 'hookcheck' / fs.parent(part)
    if fs.is_dir(part)
      install_subdir(part, install_dir: folder, exclude_files: 'CMakeLists.txt')
    else
      install_data(part, install_dir: folder)
    endif
  endforeach
  custom_target('single_header', output: 'hookcheck_single.hpp', input: 'scripts/single-header.awk', capture: true,
    command: ['awk', '-v', 'root=' + meson.project_source_root() / 'include/hookcheck', '-f', '@INPUT@'],
    build_always_stale: true, install: true, install_dir: get_option('includedir'))
  module_dir = get_option('prefix') / get_option('datadir') / 'modulefiles' / 'hookcheck'
  places = {'PROJECT_VERSION': meson.project_version()}
  foreach part : ['prefix', 'bin', 'lib', 'man', 'include']
    place = get_option('prefix') / (part == 'prefix' ? '.' : get_option(part + 'dir'))
    places += {'to_' + part: run_command('realpath', '--canonicalize-missing', '--no-symlinks',
      '--relative-to=' + module_dir, place, check: true).stdout().strip()}
  endforeach
  configure_file(input: 'cmake/modulefile.in', output: meson.project_version(), configuration: places,
    install_dir: module_dir)
  import('pkgconfig').generate(
    name: 'hookcheck',
    description: 'Finds conflicts between malloc and munmap hooks at start-up',
    libraries: ['-ldl', '-pthread'],
    install_dir: get_option('datadir') / 'pkgconfig')

  cli11 = dependency('CLI11', required: get_option('command'))
  nlohmann_json = dependency('nlohmann_json', required: get_option('command'))
  if cli11.found() and nlohmann_json.found()
    subdir('tools')
  endif

  if get_option('examples')
    self_check = executable('self_check', 'examples/self_check.cpp', dependencies: hookcheck_dep)
    test('self_check', self_check, args: ['--hookcheck'])
  endif
endif
