find_package(OpenSSL REQUIRED COMPONENTS Crypto)

surefoot_library(model
    SOURCES adapter.cpp backend.cpp batch_tree.cpp cleared_buffers.cpp context.cpp context_images.cpp
            context_state.cpp cores.cpp devices.cpp embedding_model.cpp embedding_tokenizer.cpp footprint.cpp
            head_file.cpp hidden_states.cpp kind.cpp llama_vocabulary.cpp memory.cpp model.cpp openmp.cpp placement.cpp
            prediction_head.cpp prefill.cpp projector.cpp rpc_socket.cpp split.cpp team_size.cpp token_types.cpp
            turns.cpp vocabulary.cpp weights.cpp word_piece.cpp worker.cpp
    PUBLIC surefoot_base
    PRIVATE surefoot_archive surefoot_kernels deps::llama pinned_mtmd pinned_rpc OpenSSL::Crypto)
# For the breakdown of a context's memory, BERT's tables of embeddings and its unknown token; for RPC's sockets and a
# device's memory.
target_include_directories(surefoot_model SYSTEM PRIVATE ${SUREFOOT_LLAMA_DIR}/src ${SUREFOOT_LLAMA_DIR}/ggml/src)
set(gpu_back_ends "")
foreach(name CUDA Vulkan Metal)
    string(TOUPPER SUREFOOT_${name} option)
    if(${option})
        list(APPEND gpu_back_ends ${name})
    endif()
endforeach()
if(gpu_back_ends)
    list(JOIN gpu_back_ends " or " gpu_back_ends)
    target_compile_definitions(surefoot_model PRIVATE SUREFOOT_GPU="${gpu_back_ends}")
endif()
if(CMAKE_SYSTEM_NAME STREQUAL Linux)  # see cleared_buffers.h
    target_compile_definitions(surefoot_model PRIVATE SUREFOOT_WRAPS_CLEAR)
    target_link_options(surefoot_model INTERFACE
        LINKER:--wrap=ggml_backend_buffer_clear,--undefined=__wrap_ggml_backend_buffer_clear)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_CXX_COMPILER_ID STREQUAL GNU AND GGML_OPENMP_ENABLED)  # see openmp.h
    target_compile_definitions(surefoot_model PRIVATE SUREFOOT_WRAPS_GOMP)
    target_link_options(surefoot_model INTERFACE
        LINKER:--wrap=GOMP_parallel,--wrap=GOMP_barrier,--undefined=__wrap_GOMP_parallel)
endif()
