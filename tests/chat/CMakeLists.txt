surefoot_test(chat SOURCES answer_test.cpp history_test.cpp request_test.cpp tools_test.cpp LINK surefoot_protocol)
