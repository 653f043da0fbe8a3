# Bundles the page, and sets `page_source` to the C++ file that holds it.

set(web ${CMAKE_CURRENT_LIST_DIR})
set(page_source ${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp)
set(page_files "")
if(SUREFOOT_PAGE)
    set(bundle ${CMAKE_CURRENT_BINARY_DIR}/page)
    file(GLOB_RECURSE page_inputs CONFIGURE_DEPENDS ${web}/src/* ${PROJECT_SOURCE_DIR}/examples/invoices/*.txt)
    add_custom_command(OUTPUT ${bundle}.js ${bundle}.css
        COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${SUREFOOT_WEB_MODULES} ${SUREFOOT_WEB_MODULES}/.bin/esbuild
                ${web}/src/main.tsx --bundle --minify --format=esm --target=es2022 --log-level=warning
                --outfile=${bundle}.js
        DEPENDS ${page_inputs} ${web}/package-lock.json ${web}/tsconfig.json
        COMMENT "Bundling the page" VERBATIM)
    set(page_files ${web}/index.html ${web}/icon.svg ${bundle}.js ${bundle}.css)
endif()
add_custom_command(OUTPUT ${page_source}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${page_files}" -DOUTPUT=${page_source} -P ${web}/embed.cmake
    DEPENDS ${page_files} ${web}/embed.cmake VERBATIM)
set_source_files_properties(${page_source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
