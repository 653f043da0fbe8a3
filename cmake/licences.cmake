# Collects the licences of what the packages contain into the file SUREFOOT_LICENCE_TEXTS.

set(SUREFOOT_LICENCE_TEXTS ${PROJECT_BINARY_DIR}/THIRD_PARTY_LICENSES.txt)
set(licence_ids "")

# Notes FILES as the licence of NAME. Equal texts are kept once.
function(surefoot_licence name)
    foreach(file IN LISTS ARGN)
        if(IS_DIRECTORY ${file})
            continue()
        endif()
        file(SHA1 ${file} id)
        if(NOT id IN_LIST licence_ids)
            list(APPEND licence_ids ${id})
            set(licence_file_${id} ${file} PARENT_SCOPE)
        endif()
        set(licence_users_${id} ${licence_users_${id}} ${name} PARENT_SCOPE)
    endforeach()
    set(licence_ids ${licence_ids} PARENT_SCOPE)
endfunction()

surefoot_licence(llama.cpp ${SUREFOOT_LLAMA_DIR}/LICENSE)
surefoot_licence(xxHash ${SUREFOOT_LLAMA_DIR}/vendor/hash/xxhash/LICENSE)

execute_process(
    COMMAND ${SUREFOOT_CARGO} tree --locked --edges normal,no-proc-macro --prefix none --color never
            --manifest-path ${PROJECT_SOURCE_DIR}/deps/Cargo.toml
    OUTPUT_VARIABLE crates COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^ \n]+ v[0-9][^ \n]*" crates "${crates}")
list(REMOVE_DUPLICATES crates)
list(SORT crates)
foreach(crate IN LISTS crates)
    string(REPLACE " v" "-" crate "${crate}")
    # Where a crate offers a choice, surefoot takes MIT.
    file(GLOB files ${SUREFOOT_CRATES_DIR}/${crate}/LICENSE?MIT)
    if(NOT files)
        file(GLOB files ${SUREFOOT_CRATES_DIR}/${crate}/LICENSE*)
    endif()
    file(GLOB also ${SUREFOOT_CRATES_DIR}/${crate}/LICENSE-WHATWG)  # of encoding_rs's tables
    surefoot_licence(${crate} ${files} ${also})
endforeach()

if(SUREFOOT_PAGE)
    foreach(package preact @preact/signals @preact/signals-core eventsource-parser idb-keyval lossless-json marked papaparse)
        file(GLOB files ${SUREFOOT_WEB_MODULES}/${package}/LICEN?E*)
        surefoot_licence(${package} ${files})
    endforeach()
endif()

foreach(name CLI11 fmt yaml-cpp edit bsd md tinfo)
    string(TOLOWER lib${name} package)
    file(GLOB files /usr/share/doc/${package}[0-9]*/copyright /usr/share/doc/${package}-dev/copyright
                    /usr/share/licenses/${package}/* /usr/share/licenses/${name}/*)
    surefoot_licence(${package} ${files})
endforeach()

file(WRITE ${SUREFOOT_LICENCE_TEXTS} "The licences of the components that THIRD_PARTY_NOTICES.md lists.\n")
string(REPEAT = 80 rule)
foreach(id IN LISTS licence_ids)
    list(REMOVE_DUPLICATES licence_users_${id})
    list(JOIN licence_users_${id} "\n" users)
    file(READ ${licence_file_${id}} text)
    file(APPEND ${SUREFOOT_LICENCE_TEXTS} "\n${rule}\n${users}\n${rule}\n\n${text}")
endforeach()
