surefoot_library(engine
    SOURCES aside.cpp backtracker.cpp checkpoints.cpp chunking.cpp confidence.cpp engine.cpp field_details.cpp guesses.cpp
            indentation.cpp json_answer.cpp load.cpp loop_detector.cpp manual_sequence.cpp prefix_cache.cpp
            scheduler.cpp sequence.cpp sequence_timer.cpp step.cpp ticket.cpp
            disk/cache.cpp disk/folder.cpp disk/identity.cpp disk/lookup.cpp disk/quota.cpp disk/restore.cpp
            disk/segment.cpp disk/store.cpp disk/writer.cpp
    PUBLIC surefoot_speculative
    PRIVATE surefoot_hub deps::xxhash)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)  # see disk/identity.h
    target_link_options(surefoot_engine INTERFACE LINKER:--build-id)
endif()
