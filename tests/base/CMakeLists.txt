surefoot_test(base SOURCES base_test.cpp process_test.cpp)
