find_package(CURL 7.85 REQUIRED GLOBAL)
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp)  # before 0.8
    add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# A library of its own, so that the kernels' arithmetic needs nothing else.
if(SUREFOOT_POSIX)
    surefoot_library(os SOURCES os/posix.cpp PRIVATE ${CMAKE_DL_LIBS})
else()
    surefoot_library(os SOURCES os/cgroup.cpp os/linux.cpp)
endif()

surefoot_library(base
    SOURCES base64.cpp constraining.cpp curl.cpp decimal.cpp deep_stack.cpp diff.cpp encoding.cpp error.cpp fields.cpp
            folders.cpp image.cpp json.cpp json_scanner.cpp log.cpp phrase.cpp process.cpp reaper.cpp spawn.cpp
            spelling.cpp text_file.cpp url.cpp utf8.cpp yaml.cpp
    PUBLIC surefoot_os fmt::fmt deps::json Threads::Threads CURL::libcurl
    PRIVATE surefoot_archive yaml-cpp::yaml-cpp)
