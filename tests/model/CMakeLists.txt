surefoot_test(model SOURCES model_test.cpp resources_test.cpp team_size_test.cpp LINK surefoot_model deps::llama)
