surefoot_library(model
    SOURCES backend.cpp context.cpp cores.cpp llama_vocabulary.cpp model.cpp vocabulary.cpp
    PUBLIC surefoot_base
    PRIVATE surefoot_kernels deps::llama)
