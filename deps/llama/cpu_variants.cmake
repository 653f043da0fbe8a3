# Replaces ggml's CPU back end with one copy for each generation of CPUs. cpu_variants.cpp chooses at run time.
#
# ggml's own way is to load a module that it looks for in the working folder too, and that needs ggml's symbols
# exported. Here each copy is linked into one object in which all but two symbols are local. So no copy can be given
# another's inline functions, and the program stays one file.

get_target_property(folder ggml-cpu SOURCE_DIR)
get_target_property(sources ggml-cpu SOURCES)
list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/]")
list(FILTER sources INCLUDE REGEX "\\.(c|cpp)$")
# Half of the compile time goes to files that gain nothing from VNNI or i8mm, so two variants share them.
set(general_sources ${sources})
list(FILTER general_sources INCLUDE REGEX "ggml-cpu/([a-z-]*ops|repack)\\.cpp$")
list(REMOVE_ITEM sources ${general_sources})

# Gives TARGET the settings of ggml's own CPU back end.
function(compile_like_ggml_cpu target)
    target_include_directories(${target} PRIVATE $<TARGET_PROPERTY:ggml-cpu,INCLUDE_DIRECTORIES>)
    target_compile_definitions(${target} PRIVATE $<TARGET_PROPERTY:ggml-cpu,COMPILE_DEFINITIONS>)
    target_compile_options(${target} PRIVATE $<TARGET_PROPERTY:ggml-cpu,COMPILE_OPTIONS>)
endfunction()

function(add_objects target sources flags)
    add_library(${target} OBJECT EXCLUDE_FROM_ALL ${sources})
    compile_like_ggml_cpu(${target})
    # A "unique" symbol cannot be made local, and link-time optimization would leave nothing to seal.
    target_compile_options(${target} PRIVATE ${flags} -fno-lto $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
endfunction()

# traits.cpp defines the base classes of src/kernels' extension.
add_library(ggml_cpu_variants STATIC cpu_variants.cpp ${folder}/ggml-cpu/traits.cpp)
compile_like_ggml_cpu(ggml_cpu_variants)
target_include_directories(ggml_cpu_variants SYSTEM PRIVATE $<TARGET_PROPERTY:ggml-cpu,INCLUDE_DIRECTORIES>)
target_link_libraries(ggml_cpu_variants PRIVATE ggml-base surefoot_os)
set_source_files_properties(cpu_variants.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/src)

# add_variant(NAME FLAGS [OTHER]) adds a copy, which takes its general part from the variant OTHER if that is given.
function(add_variant name flags)
    add_objects(ggml_${name} "${sources}" "${flags}")
    if(ARGN)
        set(general ggml_${ARGN}_general)
    else()
        set(general ggml_${name}_general)
        add_objects(${general} "${general_sources}" "${flags}")
    endif()
    set(objects $<TARGET_OBJECTS:ggml_${name}> $<TARGET_OBJECTS:${general}>)
    add_custom_command(
        OUTPUT ${name}.o
        COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o ${name}.open.o ${objects}
        COMMAND ${CMAKE_OBJCOPY}
                --redefine-sym ggml_backend_cpu_reg=ggml_${name}_reg
                --redefine-sym _Z39ggml_backend_cpu_get_extra_buffer_typesv=ggml_${name}_buffer_types
                --keep-global-symbol ggml_${name}_reg --keep-global-symbol ggml_${name}_buffer_types
                ${name}.open.o ${name}.o
        DEPENDS ggml_${name} ${general} ${objects}
        COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(ggml_cpu_variants PRIVATE ${name}.o)
endfunction()

# cpu_variants.cpp asks the CPU for the same features.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    add_variant(armv8 "")
    add_variant(neon -march=armv8.2-a+dotprod+fp16)
    add_variant(neon_i8mm -march=armv8.2-a+dotprod+fp16+i8mm neon)
else()
    set(avx2 -msse4.2 -mavx2 -mbmi2 -mfma -mf16c)
    set(avx512 ${avx2} -mavx512f -mavx512cd -mavx512vl -mavx512dq -mavx512bw)
    add_variant(sse2 "")
    add_variant(avx2 "${avx2}")
    add_variant(avx512 "${avx512}")
    add_variant(avx512_vnni "${avx512};-mavx512vnni" avx512)
endif()

foreach(property LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
    get_target_property(libraries ggml ${property})
    list(TRANSFORM libraries REPLACE "^ggml-cpu$" ggml_cpu_variants)
    set_target_properties(ggml PROPERTIES ${property} "${libraries}")
endforeach()
