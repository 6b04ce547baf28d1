add_suite(packaging builds_test.cpp packages_test.cpp
          NEEDS consumer_objects compiled_consumer_objects hookcheck_c hookcheck_compiled hookcheck_command archive)
target_link_libraries(packaging_tests PRIVATE nlohmann_json::nlohmann_json)
