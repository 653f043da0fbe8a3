surefoot_test(service SOURCES images_test.cpp pool_test.cpp turns_test.cpp LINK surefoot_service)
