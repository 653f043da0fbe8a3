surefoot_library(server SOURCES gate.cpp metrics.cpp server.cpp PUBLIC surefoot_protocol PRIVATE deps::httplib)
target_include_directories(surefoot_server PUBLIC ${PROJECT_SOURCE_DIR}/apps)
