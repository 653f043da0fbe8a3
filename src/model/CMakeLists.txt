surefoot_library(model
    SOURCES backend.cpp cgroup.cpp context.cpp cores.cpp footprint.cpp llama_vocabulary.cpp memory.cpp model.cpp
            prefill.cpp turns.cpp vocabulary.cpp
    PUBLIC surefoot_base
    PRIVATE surefoot_kernels deps::llama)
# For llama-ext.h, which declares the breakdown of a context's memory.
target_include_directories(surefoot_model SYSTEM PRIVATE ${SUREFOOT_LLAMA_DIR}/src)
