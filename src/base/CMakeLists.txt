find_package(CURL 7.85 REQUIRED GLOBAL)
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp)  # before 0.8
    add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

surefoot_library(base
    SOURCES base64.cpp constraining.cpp curl.cpp decimal.cpp deep_stack.cpp diff.cpp encoding.cpp error.cpp fields.cpp
            folders.cpp image.cpp json.cpp json_scanner.cpp log.cpp phrase.cpp process.cpp reaper.cpp spawn.cpp
            spelling.cpp text_file.cpp utf8.cpp yaml.cpp
    PUBLIC fmt::fmt deps::json Threads::Threads CURL::libcurl
    PRIVATE surefoot_archive yaml-cpp::yaml-cpp)
