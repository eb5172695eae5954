# clangd cannot read nvcc's options. So add_cuda_op() adds this folder, whose target is never built
# and whose rule for CUDA is written for clang. It reads the variables of that function.

set(CMAKE_CUDA_COMPILE_OBJECT "${CudaOp_EDITOR_RULE}")
set(CMAKE_INCLUDE_SYSTEM_FLAG_CUDA "${CudaOp_SYSTEM_INCLUDE_OPTION} ")
set(CMAKE_CUDA_USE_RESPONSE_FILE_FOR_INCLUDES OFF)
get_cmake_property(names VARIABLES)
list(FILTER names INCLUDE REGEX "^CMAKE_CUDA_COMPILE_OPTIONS_")
foreach(variable IN LISTS names)
  set(${variable} "")
endforeach()

get_cmake_property(names VARIABLES)
list(FILTER names INCLUDE REGEX "^CMAKE_CUDA_FLAGS")
foreach(variable IN LISTS names)
  separate_arguments(words UNIX_COMMAND "${${variable}}")
  list(FILTER words INCLUDE REGEX "${CudaOp_EDITOR_WORDS}")
  list(TRANSFORM words REPLACE "([^-A-Za-z0-9_./=+])" "\\\\\\1")
  list(JOIN words " " ${variable})
endforeach()

add_library(${name}_clangd OBJECT CMakeLists.txt)
set_target_properties(
  ${name}_clangd
  PROPERTIES
    INCLUDE_DIRECTORIES "$<TARGET_PROPERTY:${name},INCLUDE_DIRECTORIES>"
    COMPILE_DEFINITIONS "$<TARGET_PROPERTY:${name},COMPILE_DEFINITIONS>"
    COMPILE_FEATURES "$<TARGET_PROPERTY:${name},COMPILE_FEATURES>"
    CUDA_ARCHITECTURES OFF
    CUDA_SEPARABLE_COMPILATION OFF
    CXX_SCAN_FOR_MODULES OFF
    INTERPROCEDURAL_OPTIMIZATION OFF
    LINKER_LANGUAGE CXX
    UNITY_BUILD OFF
)
