surefoot_test(mcp SOURCES client_test.cpp config_test.cpp LINK surefoot_mcp)

add_executable(mcp_driver driver.cpp)
target_link_libraries(mcp_driver PRIVATE surefoot_mcp)
target_compile_options(mcp_driver PRIVATE -O0)
