surefoot_test(agent
    SOURCES builtin_tools_test.cpp loop_test.cpp permissions_test.cpp records_test.cpp sandbox_test.cpp team_test.cpp
    LINK surefoot_agent surefoot_builtin_tools)
