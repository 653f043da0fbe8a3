surefoot_test(kernels
    SOURCES attention_test.cpp invariance_test.cpp product_test.cpp row_chain_test.cpp
    LINK surefoot_kernels deps::llama)
