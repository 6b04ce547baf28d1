file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_suite(unit ${sources})

# Each rule is a suite of its own, so that a change to one compiles one small file.
file(GLOB rules CONFIGURE_DEPENDS rules/*_test.cpp)
foreach(source ${rules})
  string(REGEX REPLACE "^.*/(.*)_test.cpp$" "\\1" rule ${source})
  add_suite(${rule} ${source})
endforeach()
