# Fetches the page's pinned npm packages, and sets SUREFOOT_WEB_MODULES to their folder.

if(NOT SUREFOOT_NPM)
    message(FATAL_ERROR "The server's page needs Node.js 18 or later, with npm. Install them, or add -DSUREFOOT_PAGE=OFF.")
endif()
execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/node_env.sh web
    OUTPUT_VARIABLE SUREFOOT_WEB_MODULES OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/package-lock.json)
