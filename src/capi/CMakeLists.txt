add_library(surefoot_capi SHARED
    agent.cpp call.cpp compat.cpp embedder.cpp engine.cpp extraction.cpp fingerprint.cpp handle.cpp library.cpp
    load_options.cpp request.cpp schema.cpp sequence.cpp snapshot.cpp)
target_link_libraries(surefoot_capi PRIVATE surefoot_agent surefoot_extract surefoot_hub)
target_include_directories(surefoot_capi PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_source_files_properties(library.cpp PROPERTIES COMPILE_DEFINITIONS SUREFOOT_VERSION="${PROJECT_VERSION}")
# The interface only ever grows, so the soname never changes.
set_target_properties(surefoot_capi PROPERTIES
    OUTPUT_NAME surefoot VERSION ${PROJECT_VERSION} SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
    target_sources(surefoot_capi PRIVATE immortal.cpp)
    # The glue in deps/ has names that start with surefoot_ too, which --exclude-libs hides. Threads may outlive
    # dlclose, hence nodelete.
    target_link_options(surefoot_capi PRIVATE
        LINKER:--version-script=${exports},--exclude-libs,ALL,-z,nodelete,--wrap=__cxa_atexit)
    set_target_properties(surefoot_capi PROPERTIES LINK_DEPENDS ${exports})
endif()
