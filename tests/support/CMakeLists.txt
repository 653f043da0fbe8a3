surefoot_library(test_support SOURCES any_architecture.cpp scripted_decoder.cpp tiny_model.cpp toy_vocabulary.cpp
                 PUBLIC surefoot_model PRIVATE surefoot_kernels deps::llama)
target_include_directories(surefoot_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(surefoot_test_support PUBLIC
    SUREFOOT_SOURCE_DIR="${PROJECT_SOURCE_DIR}" SUREFOOT_LLAMA_DIR="${SUREFOOT_LLAMA_DIR}")
