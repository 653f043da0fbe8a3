# Compiler settings shared by every target, and the function that declares a folder's library.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Code that gains from -O3 asks for it; the rest compiles much faster without.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Most of a file's compile time goes to templates that its neighbours instantiate too. A wheel is built only once.
if(SKBUILD AND NOT DEFINED CMAKE_UNITY_BUILD)
    set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_program(SUREFOOT_CCACHE ccache)
if(SUREFOOT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_C_COMPILER_LAUNCHER ${SUREFOOT_CCACHE})
    set(CMAKE_CXX_COMPILER_LAUNCHER ${SUREFOOT_CCACHE})
endif()

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold SUREFOOT_HAS_MOLD)
if(SUREFOOT_HAS_MOLD)
    add_link_options(-fuse-ld=mold)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    add_link_options(LINKER:--gc-sections)
endif()

if(SUREFOOT_SANITIZE)
    set(CMAKE_CXX_FLAGS_RELEASE "-Og -g1 -D_GLIBCXX_ASSERTIONS")
    add_compile_options(-fsanitize=${SUREFOOT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${SUREFOOT_SANITIZE})
    # GCC warns at each of Boost.Asio's fences that ThreadSanitizer does not model it.
    add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()

add_library(surefoot_settings INTERFACE)
target_include_directories(surefoot_settings INTERFACE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
# Designated initializers leave fields at their defaults on purpose. GCC 12's -Wrestrict misfires on std::string.
target_compile_options(surefoot_settings INTERFACE
    -Wall -Wextra -Wshadow -Wno-missing-field-initializers
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> $<$<BOOL:${SUREFOOT_WERROR}>:-Werror>)
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # GCC takes an included source file for a header.
    target_compile_options(surefoot_settings INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
endif()

# surefoot_library(NAME SOURCES ... [PUBLIC ...] [PRIVATE ...]) declares the static library surefoot_NAME.
function(surefoot_library name)
    cmake_parse_arguments(arg "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
    add_library(surefoot_${name} STATIC ${arg_SOURCES})
    target_link_libraries(surefoot_${name} PUBLIC surefoot_settings ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()
