surefoot_library(service
    SOURCES adapters.cpp embedder.cpp embedding_inputs.cpp exchange.cpp open.cpp pool.cpp score.cpp service.cpp
            source.cpp warm_up.cpp
    PUBLIC surefoot_chat
    PRIVATE surefoot_hub)
