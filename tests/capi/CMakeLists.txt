# The program holds a llama.cpp of its own, which writes the tiny models, beside the library's.
surefoot_test(capi
    SOURCES agent_test.cpp boundary_test.cpp embedder_test.cpp extraction_test.cpp layout.c request_test.cpp
            sequence_test.cpp ../hub/checkpoint.cpp
    LINK surefoot_capi surefoot_hub deps::llama)
set_target_properties(capi_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
set_source_files_properties(layout.c PROPERTIES COMPILE_OPTIONS "-pedantic-errors;-Wstrict-prototypes")

# tests/e2e/test_c_interface.py runs these. They hold the headers to the oldest standards that those claim.
foreach(source extract.c processor.cpp)
    cmake_path(GET source STEM name)
    add_executable(example_${name} ${PROJECT_SOURCE_DIR}/examples/${source})
    target_link_libraries(example_${name} PRIVATE surefoot_capi)
    target_compile_options(example_${name} PRIVATE -Wall -Wextra -Wshadow -pedantic-errors
        $<$<COMPILE_LANGUAGE:CXX>:-Wconversion> $<$<BOOL:${SUREFOOT_WERROR}>:-Werror>)
    set_target_properties(example_${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF CXX_STANDARD 17)
endforeach()
