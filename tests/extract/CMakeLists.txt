surefoot_test(extract
    SOURCES extractor_test.cpp inputs_test.cpp job_test.cpp merge_test.cpp
    LINK surefoot_extract)
