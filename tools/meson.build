fs = import('fs')
configure_file(input: 'findings.inc.in', output: 'findings.inc', configuration: {
  'FINDINGS': fs.read('../docs/reference/findings.md'),
  'GUARD': fs.read('../docs/reference/guard.md'),
  'TRIAGE': fs.read('../docs/reference/triage.md')})

preload_dir = get_option('prefix') / get_option('libdir') / 'hookcheck'
bin_to_preloads = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to=' + get_option('prefix') / get_option('bindir'), preload_dir, check: true).stdout().strip()

triage_sources = []
cli_sources = []
foreach source : fs.read('sources.txt').split()
  if source.startswith('triage/')
    triage_sources += source
  else
    cli_sources += source
  endif
endforeach

triage = static_library('hookcheck_triage', triage_sources, cpp_args: '-O2',
  dependencies: [hookcheck_dep, nlohmann_json], gnu_symbol_visibility: 'hidden')
main = executable('hookcheck-main', cli_sources, link_with: triage, dependencies: [hookcheck_dep, cli11, nlohmann_json],
  link_args: self_contained, pie: true, gnu_symbol_visibility: 'hidden', install: true, install_dir: preload_dir)

if meson.can_run_host_binaries()
  custom_target('man_page', output: 'hookcheck.1', command: [main, '--man-page'], capture: true,
    install: true, install_dir: get_option('mandir') / 'man1')
  subdir('completion')
endif

# cli/starter.cpp says why it is static.
static = meson.get_compiler('cpp').links('int main() {}', args: '-static', name: 'a static libc') ? ['-static'] : []
executable('hookcheck', 'cli/starter.cpp', link_args: [self_contained, static], install: true,
  cpp_args: ['-fno-exceptions', '-DHOOKCHECK_BIN_TO_PRELOADS="@0@"'.format(bin_to_preloads)])

executable('hookcheck-mpi', 'mpi/rank.cpp', dependencies: hookcheck_dep, link_args: self_contained,
  pie: true, install: true, install_dir: preload_dir)

# CMakeLists.txt says why they are bound at once.
run_names = '-Wl,--version-script=' + meson.current_source_dir() / 'preload/run.map'
foreach name, flags : {
  'run': [['-fno-threadsafe-statics', '-fvisibility-inlines-hidden'], ['-Wl,-z,now', run_names]],
  'crash': [['-funwind-tables', '-fno-threadsafe-statics', '-fvisibility-inlines-hidden'], ['-Wl,-z,now']],
  'guard': [['-funwind-tables', '-ftls-model=initial-exec'], ['-Wl,-z,now']],
  'buffers': [['-funwind-tables', '-fno-threadsafe-statics', '-fvisibility-inlines-hidden'], ['-Wl,-z,now']],
}
  shared_module('hookcheck-' + name, 'preload' / name + '.cpp', cpp_args: ['-O2', '-fno-exceptions', flags[0]],
    dependencies: hookcheck_dep, link_args: [self_contained, flags[1]], link_depends: 'preload/run.map',
    install: true, install_dir: preload_dir)
endforeach
meson.add_install_script('sh', '-c', 'folder=$1; shift; bash "$0" "${DESTDIR:-}$folder" "$@"',
  meson.current_source_dir() / 'preload/add-platforms', preload_dir, meson.get_compiler('cpp').cmd_array())
