# CPack's settings for the tarball and the .deb. Only a portable build can be packaged.

if(NOT SUREFOOT_PORTABLE)
    file(REMOVE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
    return()
endif()

# As for Debian's own tools, the maintainer is whoever makes the package. Failing that, it is the last commit's author.
set(SUREFOOT_MAINTAINER "" CACHE STRING "For the .deb, as NAME <ADDRESS>")
if(SUREFOOT_MAINTAINER)
    set(CPACK_PACKAGE_CONTACT ${SUREFOOT_MAINTAINER})
elseif(DEFINED ENV{DEBFULLNAME} AND DEFINED ENV{DEBEMAIL})
    set(CPACK_PACKAGE_CONTACT "$ENV{DEBFULLNAME} <$ENV{DEBEMAIL}>")
else()
    execute_process(COMMAND git -C ${PROJECT_SOURCE_DIR} log -1 "--format=%an <%ae>"
        OUTPUT_VARIABLE CPACK_PACKAGE_CONTACT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
set(CPACK_GENERATOR TGZ)
if(EXISTS /etc/debian_version AND CPACK_PACKAGE_CONTACT AND NOT CMAKE_CROSSCOMPILING)
    list(APPEND CPACK_GENERATOR DEB)
elseif(EXISTS /etc/debian_version AND NOT CPACK_PACKAGE_CONTACT)
    message(NOTICE "There will be no .deb, since its maintainer is unknown; set SUREFOOT_MAINTAINER")
endif()
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME surefoot-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION
"surefoot is an inference engine on llama.cpp whose answers satisfy a JSON
Schema, a grammar or a tool definition. This package holds the program, with
its OpenAI-compatible server and its agent, and the library for C and C++.")
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/package/components.cmake)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "bubblewrap, ca-certificates, poppler-utils")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(debian ${PROJECT_BINARY_DIR}/debian)
get_target_property(soversion surefoot_capi SOVERSION)
file(WRITE ${debian}/shlibs "libsurefoot ${soversion} surefoot (>= ${PROJECT_VERSION})\n")
file(WRITE ${debian}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${debian}/shlibs ${debian}/triggers)

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${debian}/changelog
    "surefoot (${PROJECT_VERSION}) unstable; urgency=medium\n\n  * Release ${PROJECT_VERSION}.\n\n"
    " -- ${CPACK_PACKAGE_CONTACT}  ${date}\n")
set(only_debian COMPONENT debian EXCLUDE_FROM_ALL)
install(CODE "execute_process(COMMAND gzip -9nkf \"${debian}/changelog\" COMMAND_ERROR_IS_FATAL ANY)" ${only_debian})
install(FILES ${debian}/changelog.gz DESTINATION ${documents} ${only_debian})
install(FILES LICENSE RENAME copyright DESTINATION ${documents} ${only_debian})
install(FILES apps/cli/completions/_surefoot DESTINATION ${data}/zsh/vendor-completions ${only_debian})

include(CPack)
