surefoot_test(constraint SOURCES matcher_test.cpp LINK surefoot_constraint)
