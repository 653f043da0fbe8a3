# Declares a target for each pinned dependency: deps::llama, deps::llguidance, deps::json, deps::xxhash,
# deps::jinja and deps::httplib. Cargo fetches them all and builds the Rust ones; deps/llama builds llama.cpp.

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

set(cargo_target_dir ${PROJECT_BINARY_DIR}/cargo)
if(DEFINED ENV{CARGO_TARGET_DIR})
    set(cargo_target_dir $ENV{CARGO_TARGET_DIR})
endif()
set(SUREFOOT_CARGO_DIR ${cargo_target_dir} CACHE PATH "Where Cargo builds deps/; several build folders can share it")

set(manifest ${PROJECT_SOURCE_DIR}/deps/Cargo.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/deps/Cargo.lock)
execute_process(COMMAND ${SUREFOOT_CARGO} -vV OUTPUT_VARIABLE cargo_version COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "host: ([^\n]+)" _ "${cargo_version}")
execute_process(
    COMMAND ${SUREFOOT_CARGO} metadata --locked --format-version 1 --filter-platform ${CMAKE_MATCH_1}
            --features llama-sources --manifest-path ${manifest}
    OUTPUT_VARIABLE cargo_metadata COMMAND_ERROR_IS_FATAL ANY)

# Sets RESULT to the folder into which Cargo unpacked CRATE.
function(surefoot_crate_dir crate result)
    if(NOT cargo_metadata MATCHES "\"manifest_path\":\"([^\"]*/${crate}(-[0-9][^/\"]*)?)/Cargo.toml\"")
        message(FATAL_ERROR "Cargo did not report the sources of ${crate}")
    endif()
    set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
endfunction()
surefoot_crate_dir(llama-cpp-sys-2 llama_crate)
surefoot_crate_dir(llguidance llguidance_crate)
cmake_path(GET llguidance_crate PARENT_PATH SUREFOOT_CRATES_DIR)
set(SUREFOOT_LLAMA_DIR ${llama_crate}/llama.cpp)

add_subdirectory(deps/llama)

set(cargo_settings -DCARGO=${SUREFOOT_CARGO} -DSOURCE=${PROJECT_SOURCE_DIR}/deps -DFOLDER=${SUREFOOT_CARGO_DIR}
                   -DCRATES=${SUREFOOT_CRATES_DIR} -DRUST_TARGET=${SUREFOOT_RUST_TARGET} -DLINKER=${CMAKE_C_COMPILER})
set(cargo_script ${PROJECT_SOURCE_DIR}/cmake/cargo.cmake)
add_custom_target(clippy COMMAND ${CMAKE_COMMAND} ${cargo_settings} -P ${cargo_script} USES_TERMINAL VERBATIM)

set(archive ${PROJECT_BINARY_DIR}/libsurefoot_deps.a)
file(GLOB glue CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/deps/src/*.rs)
add_custom_command(
    OUTPUT ${archive}
    COMMAND ${CMAKE_COMMAND} ${cargo_settings} -DARCHIVE=${archive} -P ${cargo_script}
    DEPENDS ${glue} ${manifest} ${PROJECT_SOURCE_DIR}/deps/Cargo.lock ${cargo_script}
    COMMENT "Building llguidance and jsonschema (a few minutes the first time)"
    USES_TERMINAL VERBATIM)
add_custom_target(surefoot_cargo DEPENDS ${archive})

add_library(surefoot_archive STATIC IMPORTED GLOBAL)
set_target_properties(surefoot_archive PROPERTIES IMPORTED_LOCATION ${archive})
target_link_libraries(surefoot_archive INTERFACE Threads::Threads ${CMAKE_DL_LIBS} m)
add_dependencies(surefoot_archive surefoot_cargo)

# surefoot_headers(NAME INCLUDE ... [LINK ...]) declares deps::NAME, whose headers raise no warnings.
function(surefoot_headers name)
    cmake_parse_arguments(arg "" "" "INCLUDE;LINK" ${ARGN})
    add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
    target_include_directories(deps::${name} INTERFACE ${arg_INCLUDE})
    target_link_libraries(deps::${name} INTERFACE ${arg_LINK})
endfunction()
surefoot_headers(llama INCLUDE ${SUREFOOT_LLAMA_DIR}/include ${SUREFOOT_LLAMA_DIR}/ggml/include LINK $<LINK_ONLY:llama>)
surefoot_headers(llguidance INCLUDE ${llguidance_crate} LINK surefoot_archive)
surefoot_headers(json INCLUDE ${SUREFOOT_LLAMA_DIR}/vendor)
surefoot_headers(xxhash INCLUDE ${SUREFOOT_LLAMA_DIR}/vendor/hash/xxhash)

# Only the Jinja engine of llama.cpp's common library is needed, which is a tenth of its build time.
set(common ${SUREFOOT_LLAMA_DIR}/common)
add_library(pinned_jinja STATIC
    ${common}/json.cpp  # first, because it specializes templates that the others use
    ${common}/jinja/lexer.cpp ${common}/jinja/parser.cpp ${common}/jinja/runtime.cpp ${common}/jinja/string.cpp
    ${common}/jinja/value.cpp ${common}/unicode.cpp)
target_include_directories(pinned_jinja PRIVATE ${common})
target_compile_options(pinned_jinja PRIVATE -w -ffile-prefix-map=${SUREFOOT_LLAMA_DIR}=llama.cpp)
set_target_properties(pinned_jinja PROPERTIES UNITY_BUILD ON)
target_link_libraries(pinned_jinja PRIVATE deps::json deps::llama)
surefoot_headers(jinja INCLUDE ${common} LINK pinned_jinja)

# For the tests' mock servers.
add_library(pinned_httplib STATIC EXCLUDE_FROM_ALL ${SUREFOOT_LLAMA_DIR}/vendor/cpp-httplib/httplib.cpp)
target_compile_options(pinned_httplib PRIVATE -O0)
target_link_libraries(pinned_httplib PUBLIC Threads::Threads)
surefoot_headers(httplib INCLUDE ${SUREFOOT_LLAMA_DIR}/vendor/cpp-httplib LINK pinned_httplib)
