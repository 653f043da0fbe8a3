surefoot_library(service
    SOURCES embedder.cpp embedding_inputs.cpp exchange.cpp open.cpp pool.cpp service.cpp source.cpp warm_up.cpp
    PUBLIC surefoot_chat
    PRIVATE surefoot_hub)
