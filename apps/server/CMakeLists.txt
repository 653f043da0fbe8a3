# Beast takes long to compile, so it has a unit of its own.
surefoot_library(http SOURCES connection.cpp http.cpp listener.cpp PUBLIC surefoot_base PRIVATE Boost::headers)
target_include_directories(surefoot_http PUBLIC ${PROJECT_SOURCE_DIR}/apps)

include(${PROJECT_SOURCE_DIR}/web/page.cmake)
surefoot_library(server
    SOURCES
        anthropic_routes.cpp
        call.cpp
        embedding_routes.cpp
        extraction_routes.cpp
        gate.cpp
        metrics.cpp
        model_routes.cpp
        ollama_routes.cpp
        openai_routes.cpp
        page.cpp
        ${page_source}
        preparation.cpp
        responses_routes.cpp
        server.cpp
    PUBLIC surefoot_http surefoot_protocol
    PRIVATE surefoot_extract)
