add_suite(heaps allocators_test.cpp dangling_test.cpp guard_layer_test.cpp strangers_test.cpp
          NEEDS hookcheck_command fixture_bugs)
