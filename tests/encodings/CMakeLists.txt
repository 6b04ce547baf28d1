# Our encoders and decoders, against a JSON parser, the shell and the assemblers.
add_suite(encodings escape_test.cpp jumps_test.cpp)
target_link_libraries(encodings_tests PRIVATE nlohmann_json::nlohmann_json)
