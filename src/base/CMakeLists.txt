surefoot_library(base
    SOURCES error.cpp json.cpp log.cpp text_file.cpp utf8.cpp
    PUBLIC fmt::fmt deps::json Threads::Threads)
