surefoot_library(builtin_tools
    SOURCES builtin_tools.cpp document.cpp file_tools.cpp line_pattern.cpp shell.cpp workspace.cpp
    PUBLIC surefoot_base
    PRIVATE surefoot_constraint)
