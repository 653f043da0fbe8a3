surefoot_test(service SOURCES pool_test.cpp turns_test.cpp LINK surefoot_service)
