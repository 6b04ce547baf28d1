# CMakeLists.txt says why it is static.
hookcheck_compiled = static_library('hookcheck-compiled',
  'inspection.cpp', 'crash_handler.cpp', 'guard_blocks.cpp', 'guard_heap.cpp', 'annotations.cpp',
  dependencies: hookcheck_dep, override_options: ['cpp_std=c++17'], cpp_args: '-O2', pic: true,
  build_by_default: top_level, install: top_level)
hookcheck_compiled_dep = declare_dependency(link_with: hookcheck_compiled, dependencies: hookcheck_dep,
  compile_args: '-DHOOKCHECK_COMPILED')
meson.override_dependency('hookcheck-compiled', hookcheck_compiled_dep)

if top_level
  import('pkgconfig').generate(hookcheck_compiled, name: 'hookcheck-compiled',
    description: 'hookcheck for C++, with its code in a library', extra_cflags: '-DHOOKCHECK_COMPILED')
endif
