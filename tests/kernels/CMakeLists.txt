surefoot_test(kernels SOURCES any_architecture.cpp kernels_test.cpp invariance_test.cpp LINK surefoot_kernels deps::llama)
