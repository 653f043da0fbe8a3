surefoot_library(speculative
    SOURCES choice_drafter.cpp compat.cpp cost_curve.cpp draft.cpp draft_model.cpp history_drafter.cpp json_drafter.cpp
            json_place.cpp passage.cpp planner.cpp recycling_drafter.cpp speculator.cpp speller.cpp successor_ranker.cpp
            successor_table.cpp text_index.cpp warm_start.cpp
    PUBLIC surefoot_constraint surefoot_sampling)
