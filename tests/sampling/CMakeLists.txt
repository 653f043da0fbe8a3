surefoot_test(sampling SOURCES sampling_test.cpp LINK surefoot_sampling)
