surefoot_test(chat SOURCES history_test.cpp request_test.cpp tools_test.cpp LINK surefoot_protocol)
