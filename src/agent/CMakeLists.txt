add_subdirectory(builtin)

find_package(SQLite3 REQUIRED)
surefoot_library(agent
    SOURCES agent.cpp budget.cpp calls.cpp compaction.cpp critic.cpp database.cpp file_tree.cpp generator.cpp grants.cpp
            loop.cpp members.cpp models.cpp options.cpp pattern.cpp permissions.cpp profile.cpp repeats.cpp sandbox.cpp
            store.cpp toolbox.cpp transcript.cpp
    PUBLIC surefoot_protocol surefoot_mcp
    PRIVATE surefoot_builtin_tools surefoot_hub SQLite::SQLite3)
# The time goes to the model and the tools, so optimizing this code would only slow the build.
target_compile_options(surefoot_agent PRIVATE -O1)
