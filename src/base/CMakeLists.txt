surefoot_library(base
    SOURCES error.cpp folders.cpp json.cpp log.cpp process.cpp spelling.cpp text_file.cpp utf8.cpp
    PUBLIC fmt::fmt deps::json Threads::Threads)
