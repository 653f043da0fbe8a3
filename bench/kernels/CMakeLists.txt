find_package(benchmark REQUIRED)

add_executable(kernel_bench kernel_bench.cpp)
target_link_libraries(kernel_bench PRIVATE surefoot_kernels benchmark::benchmark)

add_executable(step_bench step_bench.cpp)
target_link_libraries(step_bench PRIVATE surefoot_model surefoot_kernels deps::llama)

add_executable(model_bench model_bench.cpp)
target_link_libraries(model_bench PRIVATE surefoot_model)

add_executable(random_experts random_experts.cpp)
target_link_libraries(random_experts PRIVATE surefoot_base deps::llama)

add_executable(marked_products marked_products.cpp)
target_link_libraries(marked_products PRIVATE surefoot_kernels deps::llama)
