add_library(surefoot_capi SHARED surefoot.cpp)
target_link_libraries(surefoot_capi PRIVATE surefoot_speculative)
target_include_directories(surefoot_capi PUBLIC ${PROJECT_SOURCE_DIR}/include)
set_target_properties(surefoot_capi PROPERTIES
    OUTPUT_NAME surefoot SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    # The process may hold another llama.cpp.
    target_link_options(surefoot_capi PRIVATE LINKER:--exclude-libs,ALL)
endif()
