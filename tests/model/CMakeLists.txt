surefoot_test(model SOURCES model_test.cpp resources_test.cpp LINK surefoot_model deps::llama)
