# What `cmake --install` installs. Every path in it is relative, so the tree can be moved.
#
# Component   Holds                                                       Goes into
# surefoot    the program, the library, headers and documents             the tree, the tarball and the .deb
# standalone  what a tree needs outside a system's package manager        the tree and the tarball
# debian      what Debian's policy asks for (cmake/package.cmake)         the .deb
# python      the library and the program, for Python                     the wheel

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(cmake/licences.cmake)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME surefoot)
set(documents ${CMAKE_INSTALL_DATAROOTDIR}/doc/surefoot)
set(licences LICENSE THIRD_PARTY_NOTICES.md ${SUREFOOT_LICENCE_TEXTS})

# Copies into FOLDER those libraries of TARGET whose sonames differ between distributions, and has TARGET look there.
# HOME is where TARGET is installed.
function(surefoot_bundle target home folder component)
    if(NOT LINUX)
        return()
    endif()
    cmake_path(ABSOLUTE_PATH home BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
    cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE way)
    cmake_path(RELATIVE_PATH way BASE_DIRECTORY ${home})
    # CMake would pad the build's own search path with empty entries, and the loader takes those for the working folder.
    set_target_properties(${target} PROPERTIES
        INSTALL_RPATH $ORIGIN/${way} INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
    # The older kind of search path also holds for the libraries' own dependencies.
    target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
    install(CODE "set(file \"$<TARGET_FILE:${target}>\")\nset(folder \"${folder}\")"
            SCRIPT cmake/package/bundle.cmake COMPONENT ${component})
endfunction()

if(SKBUILD)
    # A wheel cannot hold links.
    set_property(TARGET surefoot_capi PROPERTY VERSION)
    set_property(TARGET surefoot_capi PROPERTY SOVERSION)
    install(TARGETS surefoot_capi LIBRARY DESTINATION surefoot COMPONENT python)
    surefoot_bundle(surefoot_capi surefoot surefoot/libraries python)
    add_custom_target(surefoot_wheel DEPENDS surefoot_capi)
    if(SUREFOOT_PROGRAM)
        add_dependencies(surefoot_wheel surefoot)
        install(TARGETS surefoot DESTINATION _surefoot_program COMPONENT python)
        surefoot_bundle(surefoot _surefoot_program surefoot/libraries python)
    endif()
    install(FILES ${licences} DESTINATION surefoot/licenses COMPONENT python)
    return()
endif()

set(bundled ${CMAKE_INSTALL_LIBDIR}/surefoot)
set_target_properties(surefoot_capi PROPERTIES
    EXPORT_NAME surefoot INTERFACE_INCLUDE_DIRECTORIES $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
install(TARGETS surefoot_capi EXPORT surefoot INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
surefoot_bundle(surefoot_capi ${CMAKE_INSTALL_LIBDIR} ${bundled} standalone)
install(DIRECTORY include/surefoot TYPE INCLUDE)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/surefoot)
install(EXPORT surefoot NAMESPACE surefoot:: FILE surefoot-config.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(surefoot-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/surefoot-config-version.cmake DESTINATION ${cmake_folder})

file(RELATIVE_PATH way_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/package/surefoot.pc.in surefoot.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/surefoot.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES README.md ${licences} DESTINATION ${documents})
install(FILES CONTRIBUTING.md DESTINATION ${documents} OPTIONAL)
install(DIRECTORY docs examples DESTINATION ${documents} PATTERN __pycache__ EXCLUDE)

if(SUREFOOT_PROGRAM)
    install(TARGETS surefoot)
    surefoot_bundle(surefoot ${CMAKE_INSTALL_BINDIR} ${bundled} standalone)
    set(data ${CMAKE_INSTALL_DATAROOTDIR})
    install(FILES apps/cli/completions/surefoot.bash RENAME surefoot DESTINATION ${data}/bash-completion/completions)
    install(FILES apps/cli/completions/surefoot.fish DESTINATION ${data}/fish/vendor_completions.d)
    install(FILES apps/cli/completions/_surefoot DESTINATION ${data}/zsh/site-functions COMPONENT standalone)
    if(LINUX)
        install(FILES cmake/package/surefoot.service DESTINATION lib/systemd/system)
    endif()
    include(cmake/package.cmake)
endif()
