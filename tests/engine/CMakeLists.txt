surefoot_test(engine
    SOURCES decoding_test.cpp disk_cache_test.cpp json_answer_test.cpp lossless_test.cpp scheduling_test.cpp
    LINK surefoot_engine)
