# CPack reads this once for each kind of package. cmake/install.cmake describes the components.

if(CPACK_GENERATOR STREQUAL DEB)
    set(CPACK_COMPONENTS_ALL surefoot debian)
else()
    set(CPACK_COMPONENTS_ALL surefoot standalone)
    set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
endif()
