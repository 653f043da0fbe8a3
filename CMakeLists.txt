cmake_minimum_required(VERSION 3.25)
project(surefoot VERSION 0.1.0 DESCRIPTION "Structured output and tool calls from a local model" LANGUAGES C CXX)

option(SUREFOOT_CUDA "Build llama.cpp's CUDA back end" OFF)
option(SUREFOOT_VULKAN "Build llama.cpp's Vulkan back end" OFF)
option(SUREFOOT_METAL "Build llama.cpp's Metal back end" OFF)
include(CMakeDependentOption)
cmake_dependent_option(SUREFOOT_PORTABLE "Run on any CPU of this architecture, and not only on this one" ON
    "LINUX;CMAKE_SYSTEM_PROCESSOR MATCHES x86_64|aarch64" OFF)
cmake_dependent_option(SUREFOOT_POSIX "Use only what POSIX has, as on macOS" OFF LINUX ON)
option(SUREFOOT_PROGRAM "Build the program, and not only the library" ON)
# SKBUILD means that pip is building a wheel, for which Node.js is not required.
find_program(SUREFOOT_NPM npm)
set(page_by_default ON)
if(SKBUILD AND NOT SUREFOOT_NPM)
    set(page_by_default OFF)
endif()
cmake_dependent_option(SUREFOOT_PAGE "Build the server's page, which takes Node.js" ${page_by_default}
    SUREFOOT_PROGRAM OFF)
cmake_dependent_option(SUREFOOT_TESTS "Build the tests" ON "SUREFOOT_PROGRAM;NOT SKBUILD" OFF)
cmake_dependent_option(SUREFOOT_BENCHMARKS "Build the microbenchmarks" ON "SUREFOOT_PROGRAM;NOT SKBUILD" OFF)
option(SUREFOOT_WERROR "Treat compiler warnings as errors" OFF)
set(SUREFOOT_SANITIZE "" CACHE STRING "Sanitizers for surefoot's own code: address,undefined or thread")
set(SUREFOOT_FUZZ "" CACHE STRING "The Clang that builds the fuzzer; scripts/fuzz.sh sets it")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/requirements.cmake)
include(cmake/toolchain.cmake)
include(cmake/deps.cmake)
if(SUREFOOT_PAGE)
    include(cmake/node.cmake)
endif()

# Each folder may include only the folders before it.
set(SUREFOOT_FOLDERS base kernels model hub sampling constraint speculative engine chat service extract protocol mcp
    agent capi)

# Adds PARENT/FOLDER for each folder that has something to build there.
function(surefoot_add_folders parent)
    foreach(folder IN LISTS ARGN)
        if(EXISTS ${PROJECT_SOURCE_DIR}/${parent}/${folder}/CMakeLists.txt)
            add_subdirectory(${parent}/${folder})
        endif()
    endforeach()
endfunction()

surefoot_add_folders(src ${SUREFOOT_FOLDERS})
if(SUREFOOT_PROGRAM)
    surefoot_add_folders(apps server bench cli)
endif()
include(cmake/install.cmake)

if(SUREFOOT_TESTS)
    enable_testing()
    include(cmake/testing.cmake)
    surefoot_add_folders(tests support ${SUREFOOT_FOLDERS} server bench fuzz packages)
endif()
if(SUREFOOT_BENCHMARKS)
    surefoot_add_folders(bench ${SUREFOOT_FOLDERS} python)
endif()
