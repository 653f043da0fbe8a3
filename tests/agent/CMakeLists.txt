surefoot_test(agent
    SOURCES builtin_tools_test.cpp loop_test.cpp records_test.cpp
    LINK surefoot_agent surefoot_builtin_tools)
