# Runs during an installation. Copies into `folder` the libraries of `file` that another distribution may lack under
# the same soname. Those that a host program might use too, such as SQLite and OpenMP, stay the system's.

file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${file} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_INCLUDE_REGEXES "^lib(fmt|yaml-cpp|edit|bsd|md|tinfo)\\.so" PRE_EXCLUDE_REGEXES .)
cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/")
foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME soname)
    file(REAL_PATH ${library} library)
    file(INSTALL DESTINATION ${folder} TYPE FILE RENAME ${soname} FILES ${library})
endforeach()
