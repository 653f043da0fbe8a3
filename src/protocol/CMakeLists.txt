find_package(OpenSSL REQUIRED COMPONENTS Crypto)

surefoot_library(protocol
    SOURCES anthropic_messages.cpp anthropic_request.cpp anthropic_response.cpp conversation.cpp embeddings.cpp
            extraction.cpp
            hosted_tools.cpp images.cpp ollama_models.cpp ollama_request.cpp ollama_response.cpp openai_exchange.cpp
            openai_messages.cpp openai_request.cpp openai_response.cpp options.cpp responses_input.cpp
            responses_request.cpp responses_store.cpp responses_tools.cpp responses_writer.cpp score.cpp tokenize.cpp
    PUBLIC surefoot_service
    PRIVATE surefoot_hub OpenSSL::Crypto)
