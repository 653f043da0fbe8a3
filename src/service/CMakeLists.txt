surefoot_library(service SOURCES exchange.cpp open.cpp service.cpp PUBLIC surefoot_chat)
