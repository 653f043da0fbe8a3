surefoot_test(kernels SOURCES kernels_test.cpp invariance_test.cpp LINK surefoot_kernels deps::llama)
