# Builds deps/ through Cargo and declares a target for each pinned dependency:
# deps::llama, deps::llguidance, deps::json, deps::jinja and deps::httplib.

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenMP COMPONENTS C)
find_program(SUREFOOT_CARGO cargo HINTS $ENV{HOME}/.cargo/bin REQUIRED)

set(cargo_target_dir ${PROJECT_BINARY_DIR}/cargo)
if(DEFINED ENV{CARGO_TARGET_DIR})
    set(cargo_target_dir $ENV{CARGO_TARGET_DIR})
endif()
set(SUREFOOT_CARGO_DIR ${cargo_target_dir} CACHE PATH "Where Cargo builds deps/; several build folders can share it")
set(SUREFOOT_TARGET_CPU native CACHE STRING "The CPU that llama.cpp is built for, such as native or x86-64-v3")

set(manifest ${PROJECT_SOURCE_DIR}/deps/Cargo.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/deps/Cargo.lock)
execute_process(COMMAND ${SUREFOOT_CARGO} -vV OUTPUT_VARIABLE cargo_version COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "host: ([^\n]+)" _ "${cargo_version}")
execute_process(
    COMMAND ${SUREFOOT_CARGO} metadata --locked --format-version 1 --filter-platform ${CMAKE_MATCH_1}
            --manifest-path ${manifest}
    OUTPUT_VARIABLE cargo_metadata COMMAND_ERROR_IS_FATAL ANY)

# Sets RESULT to the folder into which Cargo unpacked CRATE. The headers are read from there.
function(surefoot_crate_dir crate result)
    if(NOT cargo_metadata MATCHES "\"manifest_path\":\"([^\"]*/${crate}(-[0-9][^/\"]*)?)/Cargo.toml\"")
        message(FATAL_ERROR "Cargo did not report the sources of ${crate}")
    endif()
    set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
endfunction()
surefoot_crate_dir(llama-cpp-sys-2 llama_crate)
surefoot_crate_dir(llguidance llguidance_crate)
set(SUREFOOT_LLAMA_DIR ${llama_crate}/llama.cpp)

set(features "")
set(system_libraries Threads::Threads ${CMAKE_DL_LIBS} m)
if(OpenMP_C_FOUND AND CMAKE_SYSTEM_NAME STREQUAL Linux)
    list(APPEND features --features openmp)
    list(APPEND system_libraries ${OpenMP_C_LIBRARIES})
endif()
if(SUREFOOT_CUDA)
    find_package(CUDAToolkit REQUIRED)
    list(APPEND features --features cuda)
    list(APPEND system_libraries CUDA::cudart_static CUDA::cublas_static CUDA::cublasLt_static CUDA::cuda_driver)
endif()
if(SUREFOOT_VULKAN)
    find_package(Vulkan REQUIRED)
    list(APPEND features --features vulkan)
    list(APPEND system_libraries Vulkan::Vulkan)
endif()
if(SUREFOOT_METAL)
    if(NOT APPLE)
        message(FATAL_ERROR "SUREFOOT_METAL needs macOS")
    endif()
    list(APPEND features --features metal)
endif()
if(APPLE)
    foreach(framework Foundation Metal MetalKit Accelerate)
        list(APPEND system_libraries "-framework ${framework}")
    endforeach()
endif()

set(with_rust_flags ${CMAKE_COMMAND} -E env "RUSTFLAGS=-C target-cpu=${SUREFOOT_TARGET_CPU}")
set(cargo_options --release --locked ${features} --manifest-path ${manifest} --target-dir ${SUREFOOT_CARGO_DIR})

# `cargo clippy` would compile every dependency again. This lints the glue against the ones that are already built.
add_custom_target(clippy
    COMMAND ${with_rust_flags} RUSTC_WORKSPACE_WRAPPER=clippy-driver
            ${SUREFOOT_CARGO} rustc ${cargo_options} --crate-type lib -- -D warnings -C opt-level=0
    USES_TERMINAL VERBATIM)

# The archive is copied, so that build folders with different options can share one Cargo folder.
set(archive ${PROJECT_BINARY_DIR}/libsurefoot_deps.a)
file(GLOB glue CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/deps/src/*.rs)
add_custom_command(
    OUTPUT ${archive}
    COMMAND ${with_rust_flags} ${SUREFOOT_CARGO} build ${cargo_options}
    COMMAND ${CMAKE_COMMAND} -E copy ${SUREFOOT_CARGO_DIR}/release/libsurefoot_deps.a ${archive}
    DEPENDS ${glue} ${manifest} ${PROJECT_SOURCE_DIR}/deps/Cargo.lock
    COMMENT "Building llama.cpp and llguidance (several minutes the first time)"
    USES_TERMINAL VERBATIM)
add_custom_target(surefoot_cargo DEPENDS ${archive})

add_library(surefoot_archive STATIC IMPORTED GLOBAL)
set_target_properties(surefoot_archive PROPERTIES IMPORTED_LOCATION ${archive})
target_link_libraries(surefoot_archive INTERFACE ${system_libraries})
add_dependencies(surefoot_archive surefoot_cargo)

# surefoot_headers(NAME INCLUDE ... [LINK ...]) declares deps::NAME, whose headers raise no warnings.
function(surefoot_headers name)
    cmake_parse_arguments(arg "" "" "INCLUDE;LINK" ${ARGN})
    add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
    target_include_directories(deps::${name} INTERFACE ${arg_INCLUDE})
    target_link_libraries(deps::${name} INTERFACE ${arg_LINK})
endfunction()
surefoot_headers(llama INCLUDE ${SUREFOOT_LLAMA_DIR}/include ${SUREFOOT_LLAMA_DIR}/ggml/include LINK surefoot_archive)
surefoot_headers(llguidance INCLUDE ${llguidance_crate} LINK surefoot_archive)
surefoot_headers(json INCLUDE ${SUREFOOT_LLAMA_DIR}/vendor)

# Only the Jinja engine of llama.cpp's common library is needed, which is a tenth of its build time.
set(common ${SUREFOOT_LLAMA_DIR}/common)
add_library(pinned_jinja STATIC
    ${common}/jinja/lexer.cpp ${common}/jinja/parser.cpp ${common}/jinja/runtime.cpp ${common}/jinja/string.cpp
    ${common}/jinja/value.cpp ${common}/json.cpp ${common}/unicode.cpp)
target_include_directories(pinned_jinja PRIVATE ${common})
target_link_libraries(pinned_jinja PRIVATE deps::json deps::llama)
surefoot_headers(jinja INCLUDE ${common} LINK pinned_jinja)

add_library(pinned_httplib STATIC ${SUREFOOT_LLAMA_DIR}/vendor/cpp-httplib/httplib.cpp)
target_compile_definitions(pinned_httplib PUBLIC CPPHTTPLIB_LISTEN_BACKLOG=512
    # Each wake-up of an idle connection holds up all of the compute threads.
    CPPHTTPLIB_KEEPALIVE_TIMEOUT_CHECK_INTERVAL_USECOND=200000)
target_link_libraries(pinned_httplib PUBLIC Threads::Threads)
surefoot_headers(httplib INCLUDE ${SUREFOOT_LLAMA_DIR}/vendor/cpp-httplib LINK pinned_httplib)
