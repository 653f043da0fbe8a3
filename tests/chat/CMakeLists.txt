add_library(chat_actor STATIC actor.cpp)
target_link_libraries(chat_actor PUBLIC surefoot_protocol surefoot_test_support)
target_compile_options(chat_actor PRIVATE -O0)

surefoot_test(chat SOURCES answer_test.cpp format_test.cpp history_test.cpp request_test.cpp tools_test.cpp LINK chat_actor)
target_compile_definitions(chat_test PRIVATE SUREFOOT_TEST_TEMPLATES="${CMAKE_CURRENT_SOURCE_DIR}/templates")

add_executable(chat_driver driver.cpp)
target_link_libraries(chat_driver PRIVATE chat_actor)
target_compile_options(chat_driver PRIVATE -O0)
