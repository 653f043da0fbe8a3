# The arithmetic knows nothing of llama.cpp, so it and its tests are quick to build for another CPU.
surefoot_library(arithmetic
    SOURCES attention.cpp attention_plan.cpp instruction_set.cpp product.cpp routing.cpp row_chain.cpp weight_format.cpp
    PRIVATE surefoot_os)
# A compiler that fused a product and a sum in one tile and not in another would break batch invariance.
target_compile_options(surefoot_arithmetic PRIVATE -ffp-contract=off -fno-math-errno)

# These are optimized in every build type, so that no shared inline function is emitted with their instructions in it.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_sources(surefoot_arithmetic PRIVATE simd/avx2.cpp simd/avx2_vnni.cpp simd/avx512.cpp simd/avx512_vnni.cpp)
    set(avx2 -O2 -mavx2 -mfma -mf16c)
    set(avx512 ${avx2} -mavx512f -mavx512bw)
    set_source_files_properties(simd/avx2.cpp PROPERTIES COMPILE_OPTIONS "${avx2}")
    set_source_files_properties(simd/avx2_vnni.cpp PROPERTIES COMPILE_OPTIONS "${avx2};-mavxvnni")
    set_source_files_properties(simd/avx512.cpp PROPERTIES COMPILE_OPTIONS "${avx512}")
    set_source_files_properties(simd/avx512_vnni.cpp PROPERTIES COMPILE_OPTIONS "${avx512};-mavx512vnni")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    target_sources(surefoot_arithmetic PRIVATE simd/neon.cpp simd/neon_i8mm.cpp)
    # GCC's first pass of scheduling hoists loads until the tiles run out of registers.
    set(neon -O2 $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns> -march=armv8.2-a+dotprod)
    set_source_files_properties(simd/neon.cpp PROPERTIES COMPILE_OPTIONS "${neon}")
    set_source_files_properties(simd/neon_i8mm.cpp PROPERTIES COMPILE_OPTIONS "${neon}+i8mm")
endif()

surefoot_library(kernels
    SOURCES branches.cpp cache_cells.cpp choice.cpp coverage.cpp dispatcher.cpp invariance.cpp operations.cpp
            weight_buffer.cpp
    PUBLIC surefoot_arithmetic surefoot_base
    PRIVATE deps::llama)
# ggml's extension point and the positions of cache cells are declared in headers that llama.cpp does not install.
target_include_directories(surefoot_kernels SYSTEM PRIVATE
    ${SUREFOOT_LLAMA_DIR}/src ${SUREFOOT_LLAMA_DIR}/ggml/src ${SUREFOOT_LLAMA_DIR}/ggml/src/ggml-cpu)
# ggml's assertions name their file, and must not tell where it was built.
target_compile_options(surefoot_kernels PRIVATE -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
