surefoot_test(openai SOURCES custom_tools_test.cpp fields_test.cpp responses_test.cpp LINK chat_actor constraint_following)
target_compile_definitions(openai_test PRIVATE SUREFOOT_TEST_TEMPLATES="${PROJECT_SOURCE_DIR}/tests/chat/templates")
