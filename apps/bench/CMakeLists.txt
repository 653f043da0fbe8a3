# The built-in workloads become string literals, so that the program needs no data files.
set(literals "")
foreach(name tool_calls extraction free_text)
    file(READ workloads/${name}.jsonl lines)
    string(APPEND literals "{\"${name}\", R\"jsonl(${lines})jsonl\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS workloads/${name}.jsonl)
endforeach()
file(CONFIGURE OUTPUT built_in_workloads.inc CONTENT "@literals@" @ONLY)

find_package(CURL REQUIRED)
surefoot_library(bench
    SOURCES bench.cpp chart.cpp child_server.cpp endpoint.cpp json_report.cpp measure.cpp score.cpp summary.cpp
            table.cpp workload.cpp
    PUBLIC surefoot_base
    PRIVATE surefoot_model CURL::libcurl)
target_include_directories(surefoot_bench PUBLIC ${PROJECT_SOURCE_DIR}/apps PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# This code only waits for servers. It shares template instances with the engine, so it cannot go below -O1.
if(NOT SUREFOOT_SANITIZE)
    target_compile_options(surefoot_bench PRIVATE -O1)
endif()
