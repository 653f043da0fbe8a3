# Declares one GoogleTest program for each folder of tests/.

find_package(GTest REQUIRED)

# surefoot_test(NAME [ALONE] SOURCES ... LINK ...) declares the program and the CTest entry NAME_test. With ALONE, it
# does without tests/support, which needs llama.cpp.
function(surefoot_test name)
    cmake_parse_arguments(arg ALONE "" "SOURCES;LINK" ${ARGN})
    add_executable(${name}_test ${arg_SOURCES})
    target_link_libraries(${name}_test PRIVATE GTest::gmock GTest::gtest_main ${arg_LINK})
    if(NOT arg_ALONE)
        target_link_libraries(${name}_test PRIVATE surefoot_test_support)
    endif()
    # Test bodies are long and run once: optimizing them costs more time than it saves.
    target_compile_options(${name}_test PRIVATE -O0)
    add_test(NAME ${name}_test COMMAND ${name}_test --gtest_brief=1)
    # On a busy machine, a thread that spins keeps the core from the one that it waits for.
    set_tests_properties(${name}_test PROPERTIES TIMEOUT 900 ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()
