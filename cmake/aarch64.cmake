# A toolchain file that builds for 64-bit Arm on Debian for x86-64, and runs the results under qemu.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(SUREFOOT_RUST_TARGET aarch64-unknown-linux-gnu)

execute_process(
    COMMAND ${CMAKE_CURRENT_LIST_DIR}/../scripts/debian_root.sh arm64 libc6-dev libstdc++6 libgomp1 libfmt-dev libboost-dev
            libcli11-dev libcurl4-openssl-dev libssl-dev libedit-dev libsqlite3-dev libyaml-cpp-dev libgmock-dev
            libbenchmark-dev
    OUTPUT_VARIABLE CMAKE_SYSROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
    set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig)

set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L ${CMAKE_SYSROOT})
