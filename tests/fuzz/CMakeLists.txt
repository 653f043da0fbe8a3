# libFuzzer targets for the parsers that surefoot has of its own. Linking them needs Clang, and
# docs/constraints.md has the commands. Other builds only compile them, so that they are checked and linted.

function(surefoot_fuzzer name library)
    if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
        add_executable(fuzz_${name} fuzz_${name}.cpp)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(fuzz_${name} OBJECT fuzz_${name}.cpp)
        target_compile_options(fuzz_${name} PRIVATE -O0)
    endif()
    target_link_libraries(fuzz_${name} PRIVATE ${library} surefoot_test_support)
endfunction()

surefoot_fuzzer(grammar constraint_following)
surefoot_fuzzer(schema constraint_following)
surefoot_fuzzer(tool_calls surefoot_chat)
target_compile_definitions(fuzz_tool_calls PRIVATE SUREFOOT_TEST_TEMPLATES="${PROJECT_SOURCE_DIR}/tests/chat/templates")
surefoot_fuzzer(safetensors surefoot_hub)
