project('consumer', 'c', 'cpp', 'fortran', default_options: ['cpp_std=c++17', 'buildtype=plain'])
executable('consumer', '../consumer.cpp', '../second_file.cpp', dependencies: dependency('hookcheck'))
executable('in_compiled_form', '../compiled_consumer.cpp', dependencies: dependency('hookcheck-compiled'))

library = dependency('hookcheck-c')
executable('in_c', '../self_check.c', dependencies: library)
origin = library.type_name() == 'internal' ? subproject('hookcheck') : library
executable('in_fortran', origin.get_variable('fortran_module'), '../self_check.f90', dependencies: library)
