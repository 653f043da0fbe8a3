find_package(OpenSSL REQUIRED COMPONENTS Crypto)

surefoot_library(mcp
    SOURCES client.cpp config.cpp connection.cpp content.cpp event_stream.cpp headers.cpp http_transport.cpp
            message.cpp redactor.cpp server.cpp stdio_transport.cpp variables.cpp
    PUBLIC surefoot_base
    PRIVATE OpenSSL::Crypto)
set_source_files_properties(connection.cpp server.cpp PROPERTIES COMPILE_DEFINITIONS SUREFOOT_VERSION="${PROJECT_VERSION}")
# The client spends its time waiting, so optimizing this code would only slow the build.
target_compile_options(surefoot_mcp PRIVATE -O1)
