surefoot_library(protocol
    SOURCES hosted_tools.cpp openai_exchange.cpp openai_messages.cpp openai_request.cpp openai_response.cpp options.cpp
    PUBLIC surefoot_service)
