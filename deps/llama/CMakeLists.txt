# Builds the pinned llama.cpp with its own CMake files, as the static library `llama`.

# It is compiled the same way in every kind of build, so that ccache serves them all.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(CMAKE_C_FLAGS_${build_type} "")
set(CMAKE_CXX_FLAGS_${build_type} "")
string(REGEX REPLACE "-fsanitize=[^ ]*" "" CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS}")
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS ON)
set(CMAKE_UNITY_BUILD OFF)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
set(options -O3 -DNDEBUG -w -ffunction-sections -fdata-sections -ffile-prefix-map=${SUREFOOT_LLAMA_DIR}=llama.cpp)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${options}>")

# The crate is no Git checkout, and Git would say so.
find_program(SUREFOOT_FALSE false)
set(GIT_EXECUTABLE ${SUREFOOT_FALSE})

set(BUILD_SHARED_LIBS OFF)
set(LLAMA_ALL_WARNINGS OFF)
set(LLAMA_OPENSSL OFF)
set(GGML_BLAS OFF)
set(GGML_CCACHE OFF)
set(GGML_CUDA ${SUREFOOT_CUDA})
set(GGML_CUDA_NCCL OFF)
# It would link the driver's own library, without which the program could not even start.
set(GGML_CUDA_NO_VMM ON)
set(GGML_VULKAN ${SUREFOOT_VULKAN})
set(GGML_METAL ${SUREFOOT_METAL})
if(SUREFOOT_PORTABLE)
    foreach(feature NATIVE SSE42 AVX AVX2 BMI2 FMA F16C)
        set(GGML_${feature} OFF)
    endforeach()
else()
    set(GGML_NATIVE ON)
endif()

add_subdirectory(${SUREFOOT_LLAMA_DIR} source EXCLUDE_FROM_ALL)
# This part only describes graphs, and gains nothing from -O3.
target_compile_options(llama PRIVATE -O2)

if(SUREFOOT_PORTABLE)
    include(cpu_variants.cmake)
endif()

# ggml's RPC back end, without its sockets: src/model/rpc_socket.cpp has those. See rpc_hooks.h.
add_library(pinned_rpc OBJECT ${SUREFOOT_LLAMA_DIR}/ggml/src/ggml-rpc/ggml-rpc.cpp)
target_include_directories(pinned_rpc PRIVATE ${SUREFOOT_LLAMA_DIR}/ggml/src ${SUREFOOT_LLAMA_DIR}/ggml/include)
target_compile_options(pinned_rpc PRIVATE
    -O2 -ftrivial-auto-var-init=zero -include ${CMAKE_CURRENT_SOURCE_DIR}/rpc_hooks.h)

# The image encoders, without the helpers that decode files and start programs.
set(mtmd ${SUREFOOT_LLAMA_DIR}/tools/mtmd)
file(GLOB encoders ${mtmd}/models/*.cpp)
add_library(pinned_mtmd STATIC ${mtmd}/clip.cpp ${mtmd}/mtmd.cpp ${mtmd}/mtmd-audio.cpp ${mtmd}/mtmd-image.cpp ${encoders})
target_include_directories(pinned_mtmd SYSTEM PUBLIC ${mtmd})
target_link_libraries(pinned_mtmd PRIVATE llama)
# Only the resizing of images is worth optimizing; the rest describes graphs.
target_compile_options(pinned_mtmd PRIVATE -O1)
set_source_files_properties(${mtmd}/mtmd-image.cpp PROPERTIES COMPILE_OPTIONS -O3)
set_source_files_properties(${encoders} PROPERTIES UNITY_GROUP encoders)
set_target_properties(pinned_mtmd PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
