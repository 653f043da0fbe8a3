# A script that builds the crate in SOURCE under the Cargo folder FOLDER, and copies the library to ARCHIVE.
# RUST_TARGET, if set, is the system to build for, with LINKER.
#
# Cargo judges a crate by its files' times, which say nothing between checkouts. So it builds a copy whose files change
# only with their contents, and any number of checkouts can share FOLDER.

file(LOCK ${FOLDER} DIRECTORY)
file(GLOB files RELATIVE ${SOURCE} ${SOURCE}/Cargo.* ${SOURCE}/src/*.rs)
file(MAKE_DIRECTORY ${FOLDER}/source/src)
foreach(file IN LISTS files)
    file(COPY_FILE ${SOURCE}/${file} ${FOLDER}/source/${file} ONLY_IF_DIFFERENT)
endforeach()

# A panic's message names its source file, and must not tell where this machine keeps it.
set(ENV{CARGO_ENCODED_RUSTFLAGS} --remap-path-prefix=${CRATES}=crates)
# Cargo compiles build scripts with other flags for a cross build, and the two would undo each other in one folder.
set(output ${FOLDER}/${RUST_TARGET})
set(options --release --locked --manifest-path ${FOLDER}/source/Cargo.toml --target-dir ${output})
if(RUST_TARGET)
    list(APPEND options --target ${RUST_TARGET} --config "target.${RUST_TARGET}.linker='${LINKER}'")
endif()
if(ARCHIVE)
    execute_process(COMMAND ${CARGO} build ${options} COMMAND_ERROR_IS_FATAL ANY)
    file(COPY_FILE ${output}/${RUST_TARGET}/release/libsurefoot_deps.a ${ARCHIVE})
else()
    # Without ARCHIVE it lints. `cargo clippy` would compile every dependency again.
    set(ENV{RUSTC_WORKSPACE_WRAPPER} clippy-driver)
    execute_process(COMMAND ${CARGO} rustc ${options} --crate-type lib -- -D warnings -C opt-level=0
                    COMMAND_ERROR_IS_FATAL ANY)
endif()
