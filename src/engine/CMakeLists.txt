surefoot_library(engine
    SOURCES detours.cpp engine.cpp load.cpp manual_sequence.cpp prefix_cache.cpp scheduler.cpp sequence.cpp step.cpp
            ticket.cpp
    PUBLIC surefoot_speculative)
