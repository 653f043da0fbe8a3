surefoot_library(protocol
    SOURCES hosted_tools.cpp openai_exchange.cpp openai_messages.cpp openai_request.cpp openai_response.cpp options.cpp
            responses_input.cpp responses_request.cpp responses_store.cpp responses_tools.cpp responses_writer.cpp
    PUBLIC surefoot_service)
