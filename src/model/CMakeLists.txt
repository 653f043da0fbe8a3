surefoot_library(model SOURCES vocabulary.cpp PUBLIC surefoot_base PRIVATE deps::llama)
