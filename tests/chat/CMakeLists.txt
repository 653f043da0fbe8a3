surefoot_test(chat SOURCES request_test.cpp tools_test.cpp LINK surefoot_protocol)
