surefoot_test(engine
    SOURCES decoding_test.cpp disk_cache_test.cpp json_answer_test.cpp lossless_test.cpp prediction_head_test.cpp
            recycling_test.cpp scheduling_test.cpp
    LINK surefoot_engine deps::llama)
target_include_directories(engine_test SYSTEM PRIVATE ${SUREFOOT_LLAMA_DIR}/src)
