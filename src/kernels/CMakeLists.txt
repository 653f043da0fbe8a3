surefoot_library(kernels
    SOURCES attention.cpp attention_plan.cpp branches.cpp cache_cells.cpp coverage.cpp dispatcher.cpp instruction_set.cpp
            invariance.cpp operations.cpp product.cpp routing.cpp row_chain.cpp
            weight_buffer.cpp weight_format.cpp
    PUBLIC surefoot_base
    PRIVATE deps::llama)
# ggml's extension point and the positions of cache cells are declared in headers that llama.cpp does not install.
target_include_directories(surefoot_kernels SYSTEM PRIVATE
    ${SUREFOOT_LLAMA_DIR}/src ${SUREFOOT_LLAMA_DIR}/ggml/src ${SUREFOOT_LLAMA_DIR}/ggml/src/ggml-cpu)
# A compiler that fused a product and a sum in one tile and not in another would break batch invariance.
target_compile_options(surefoot_kernels PRIVATE -ffp-contract=off -fno-math-errno)
# ggml's assertions name their file, and must not tell where it was built.
target_compile_options(surefoot_kernels PRIVATE -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_sources(surefoot_kernels PRIVATE simd/avx2.cpp simd/avx2_vnni.cpp simd/avx512.cpp simd/avx512_vnni.cpp)
    target_compile_definitions(surefoot_kernels PRIVATE SUREFOOT_X86)
    # Optimized in every build type, so that no shared inline function is emitted with these instructions in it.
    set(avx2 -O2 -mavx2 -mfma -mf16c)
    set(avx512 ${avx2} -mavx512f -mavx512bw)
    set_source_files_properties(simd/avx2.cpp PROPERTIES COMPILE_OPTIONS "${avx2}")
    set_source_files_properties(simd/avx2_vnni.cpp PROPERTIES COMPILE_OPTIONS "${avx2};-mavxvnni")
    set_source_files_properties(simd/avx512.cpp PROPERTIES COMPILE_OPTIONS "${avx512}")
    set_source_files_properties(simd/avx512_vnni.cpp PROPERTIES COMPILE_OPTIONS "${avx512};-mavx512vnni")
endif()
