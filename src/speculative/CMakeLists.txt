surefoot_library(speculative
    SOURCES choice_drafter.cpp compat.cpp cost_curve.cpp draft_model.cpp history_drafter.cpp json_drafter.cpp
            json_place.cpp passage.cpp planner.cpp speculator.cpp speller.cpp text_index.cpp
    PUBLIC surefoot_constraint surefoot_sampling)
