surefoot_test(model SOURCES model_test.cpp LINK surefoot_model)
