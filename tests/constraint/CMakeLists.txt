add_library(constraint_following STATIC following.cpp)
target_link_libraries(constraint_following PUBLIC surefoot_constraint surefoot_test_support)

surefoot_test(constraint
    SOURCES answer_style_test.cpp lark_test.cpp matcher_test.cpp number_test.cpp schema_property_test.cpp schema_test.cpp
    LINK constraint_following)

add_executable(mask_walk mask_walk.cpp)
target_link_libraries(mask_walk PRIVATE constraint_following)
target_compile_options(mask_walk PRIVATE -O0)
