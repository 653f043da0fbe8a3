find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)

add_executable(surefoot
    agent_command.cpp agent_console.cpp agent_setup.cpp arguments.cpp batch_command.cpp bench_command.cpp
    changes_command.cpp chat_command.cpp
    check_command.cpp compat_command.cpp completion.cpp configuration.cpp console.cpp conversations_command.cpp
    display.cpp extract_command.cpp hub_commands.cpp inspect_command.cpp interrupts.cpp line_editor.cpp main.cpp
    manual.cpp mcp_command.cpp permissions_command.cpp progress_bar.cpp publisher_sampling.cpp run_command.cpp score_command.cpp
    serve_command.cpp session.cpp slash_commands.cpp standard_input.cpp worker_command.cpp)
target_link_libraries(surefoot PRIVATE
    surefoot_agent surefoot_bench surefoot_extract surefoot_hub surefoot_server CLI11::CLI11 PkgConfig::libedit)
target_compile_definitions(surefoot PRIVATE SUREFOOT_VERSION="${PROJECT_VERSION}")
set_target_properties(surefoot PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# The argument parser is slow to optimize. At -O0, though, the linker would give its copies of the standard library's
# templates to the whole program.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O1)
