surefoot_library(model
    SOURCES backend.cpp cgroup.cpp context.cpp cores.cpp embedding_model.cpp embedding_tokenizer.cpp footprint.cpp
            kind.cpp llama_vocabulary.cpp memory.cpp model.cpp prefill.cpp token_types.cpp turns.cpp unused_logits.cpp
            vocabulary.cpp weights.cpp word_piece.cpp
    PUBLIC surefoot_base
    PRIVATE surefoot_archive surefoot_kernels deps::llama)
# For the breakdown of a context's memory, BERT's tables of embeddings and its unknown token.
target_include_directories(surefoot_model SYSTEM PRIVATE ${SUREFOOT_LLAMA_DIR}/src)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)  # see unused_logits.h
    target_link_options(surefoot_model INTERFACE
        LINKER:--wrap=ggml_backend_buffer_clear,--undefined=__wrap_ggml_backend_buffer_clear)
endif()
