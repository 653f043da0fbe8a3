surefoot_library(engine
    SOURCES aside.cpp backtracker.cpp checkpoints.cpp chunking.cpp confidence.cpp engine.cpp field_details.cpp guesses.cpp
            indentation.cpp json_answer.cpp load.cpp loop_detector.cpp manual_sequence.cpp prefix_cache.cpp
            scheduler.cpp sequence.cpp sequence_timer.cpp step.cpp ticket.cpp
    PUBLIC surefoot_speculative)
