findings = configure_file(input: 'findings.inc.in', output: 'findings.inc',
  configuration: {'FINDINGS': import('fs').read('../docs/findings.md')})

preload_dir = get_option('libdir') / 'hookcheck'
executable('hookcheck', import('fs').read('sources.txt').split(),
  cpp_args: ['-DHOOKCHECK_BIN_TO_PRELOADS="@0@"'.format('..' / preload_dir)],
  dependencies: [hookcheck_dep, command_needs], link_args: self_contained, pie: true,
  gnu_symbol_visibility: 'hidden', install: true)

shared_module('hookcheck-run', 'preload/run.cpp',
  cpp_args: ['-fno-exceptions', '-fno-threadsafe-statics', '-fvisibility-inlines-hidden'],
  dependencies: hookcheck_dep, link_args: self_contained, install: true, install_dir: preload_dir)
shared_module('hookcheck-crash', 'preload/crash.cpp',
  cpp_args: ['-fno-exceptions', '-funwind-tables', '-fno-threadsafe-statics', '-fvisibility-inlines-hidden'],
  dependencies: hookcheck_dep, link_args: self_contained, install: true, install_dir: preload_dir)
shared_module('hookcheck-guard', 'preload/guard.cpp', cpp_args: ['-fno-exceptions', '-funwind-tables'],
  dependencies: hookcheck_dep, link_args: self_contained, install: true, install_dir: preload_dir)
