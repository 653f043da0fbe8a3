# libFuzzer targets for the parsers that surefoot has of its own. They need Clang, and CI does not build them;
# docs/constraints.md has the commands.
if(NOT CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    return()
endif()

function(surefoot_fuzzer name library)
    add_executable(fuzz_${name} fuzz_${name}.cpp)
    target_link_libraries(fuzz_${name} PRIVATE ${library} surefoot_test_support)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

surefoot_fuzzer(grammar constraint_following)
surefoot_fuzzer(schema constraint_following)
surefoot_fuzzer(tool_calls surefoot_chat)
surefoot_fuzzer(safetensors surefoot_hub)
