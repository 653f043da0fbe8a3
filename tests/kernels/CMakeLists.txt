surefoot_test(arithmetic ALONE
    SOURCES attention_test.cpp product_test.cpp row_chain_test.cpp same_bits_test.cpp
    LINK surefoot_arithmetic ggml-base)
target_include_directories(arithmetic_test SYSTEM PRIVATE ${SUREFOOT_LLAMA_DIR}/ggml/include)
target_compile_definitions(arithmetic_test PRIVATE SUREFOOT_X86_BITS="${CMAKE_CURRENT_SOURCE_DIR}/x86_bits.txt")
# Emulated, the scalar references would take minutes without it. They must round alike on every CPU.
target_compile_options(arithmetic_test PRIVATE -O1 -ffp-contract=off)

surefoot_test(kernels SOURCES invariance_test.cpp LINK surefoot_kernels deps::llama)
