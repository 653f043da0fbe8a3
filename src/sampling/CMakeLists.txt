surefoot_library(sampling SOURCES logits.cpp penalties.cpp sampler.cpp sampling.cpp PUBLIC surefoot_base)
if(NOT SUREFOOT_SANITIZE)
    set_source_files_properties(logits.cpp PROPERTIES COMPILE_OPTIONS -O3)
endif()
