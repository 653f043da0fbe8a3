add_executable(plain_bench plain_bench.cpp)
target_link_libraries(plain_bench PRIVATE surefoot_engine deps::llama)
