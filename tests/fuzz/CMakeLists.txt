# Fuzz targets for surefoot's own parsers. fuzz_test runs them on their seeds, and scripts/fuzz.sh under libFuzzer.

add_library(fuzz_targets STATIC
    gbnf.cpp regex.cpp reply.cpp request.cpp safetensors.cpp schema.cpp snapshot.cpp targets.cpp ../hub/checkpoint.cpp)
target_link_libraries(fuzz_targets
    PUBLIC surefoot_test_support
    PRIVATE constraint_following surefoot_protocol surefoot_hub surefoot_capi deps::llama)
target_compile_options(fuzz_targets PRIVATE -O0)

surefoot_test(fuzz SOURCES seeds_test.cpp LINK fuzz_targets)

# Without the option it is only compiled, so that it is checked and linted.
if(NOT SUREFOOT_FUZZ)
    add_library(fuzzer OBJECT fuzzer.cpp json_mutator.cpp)
    target_link_libraries(fuzzer PRIVATE fuzz_targets)
    target_compile_options(fuzzer PRIVATE -O0)
    return()
endif()

add_executable(fuzzer fuzzer.cpp json_mutator.cpp)
target_link_libraries(fuzzer PRIVATE fuzz_targets)

# Only the folders with parsers go through Clang. The rest, llama.cpp above all, is what ccache has from other builds.
set(clang env CCACHE_COMPILER=${SUREFOOT_FUZZ} ${SUREFOOT_CCACHE})
foreach(folder base hub constraint chat protocol capi)
    set_target_properties(surefoot_${folder} PROPERTIES CXX_COMPILER_LAUNCHER "${clang}")
    target_compile_options(surefoot_${folder} PRIVATE
        -fsanitize=fuzzer-no-link,address,undefined -gline-tables-only -D_GLIBCXX_ASSERTIONS -w)
endforeach()
set_target_properties(fuzzer PROPERTIES CXX_LINKER_LAUNCHER "${clang}" ENABLE_EXPORTS ON)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer,address,undefined)
