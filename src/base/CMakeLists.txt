find_package(CURL 7.85 REQUIRED GLOBAL)

surefoot_library(base
    SOURCES curl.cpp encoding.cpp error.cpp fields.cpp folders.cpp json.cpp json_scanner.cpp keeper.cpp log.cpp
            phrase.cpp process.cpp spawn.cpp spelling.cpp text_file.cpp utf8.cpp
    PUBLIC fmt::fmt deps::json Threads::Threads CURL::libcurl
    PRIVATE surefoot_archive)
