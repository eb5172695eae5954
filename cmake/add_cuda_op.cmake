#[=[
```cmake
add_cuda_op(<name> SOURCES <file>...
    [FRAMEWORK none|torch|jax] [PYTHON_MODULE] [ABI3 <python version>] [STABLE_ABI <torch version>]
    [ARCHITECTURES <arch>...] [CUDART auto|static|shared] [CUDA_OPTIONAL] [SEPARABLE]
    [INCLUDE_DIRECTORIES <dir>...] [DEFINITIONS <def>...] [LINK_LIBRARIES <lib>...]
    [CUDA_OPTIONS <flag>...] [CXX_OPTIONS <flag>...])
```

Adds a shared library in CMake's own CUDA language. Target properties, generator expressions and
usage requirements mean what CMake's manual says. Call it from any directory or function.

| keyword | meaning |
|---|---|
| `FRAMEWORK none\|torch\|jax` | take headers, libraries, C++ standard, string ABI and libcudart from the installed framework, without importing it |
| `PYTHON_MODULE` | name the file as an extension module, and link torch's bindings |
| `ABI3 <version>` | with `PYTHON_MODULE`: keep to Python's limited API, so that `<name>.abi3.so` loads in that version and all later ones |
| `STABLE_ABI <version>` | keep to torch's stable ABI of that version |
| `ARCHITECTURES <arch>...` | the GPUs to build for, as `8.0 9.0+PTX` |
| `CUDART auto\|static\|shared` | how the CUDA runtime is linked; it also gives the toolkit to an op with no `.cu` file |
| `CUDA_OPTIONAL` | may be built without CUDA |
| `SEPARABLE` | relocatable device code (`-rdc=true`), so that a kernel may call into the op's other sources |
| `INCLUDE_DIRECTORIES`, `DEFINITIONS`, `LINK_LIBRARIES` | as the `target_*` commands with `PRIVATE` |
| `CUDA_OPTIONS`, `CXX_OPTIONS` | flags for nvcc, and flags for the C++ sources |

A list may be empty. The target's `CUDA_ARCHITECTURES` and `CUDA_RUNTIME_LIBRARY` beat these keywords,
which beat the variables of the same meaning. The framework is that of `Python_EXECUTABLE`.

The source property `CUDAOP_ARCHITECTURES` gives a file its own list. With
`CUDAOP_SUPPORTED_ARCHITECTURES`, a file is built only for those of the op's that it supports:

| the file supports | the op is built for | the file is built for |
|---|---|---|
| `9.0a` | `8.0 9.0` | `9.0a` |
| `9.0a` | `8.0` | nothing |
| `8.0+PTX`, which is 8.0 and all later ones | `7.5 8.6 9.0+PTX` | `8.6 9.0+PTX` |
| `8.0` | `8.6 9.0` | `8.0`, whose code runs on 8.6 |

If nothing remains of `hopper.cu`, the other sources get the macro `CUDAOP_LEFT_OUT_hopper`. From
another directory, set these properties with `TARGET_DIRECTORY <op>`.
]=]
function(add_cuda_op name)
  set(flags PYTHON_MODULE CUDA_OPTIONAL SEPARABLE)
  set(single FRAMEWORK STABLE_ABI ABI3 CUDART)
  set(lists SOURCES ARCHITECTURES INCLUDE_DIRECTORIES DEFINITIONS)
  list(APPEND lists LINK_LIBRARIES CUDA_OPTIONS CXX_OPTIONS)
  cmake_parse_arguments(PARSE_ARGV 1 arg "${flags}" "${single}" "${lists}")
  _cudaop_check_keywords("add_cuda_op(${name})" "${single}" "${flags};${lists}" "${ARGN}")
  if(NOT arg_SOURCES)
    _cudaop_fail("add_cuda_op(${name}): SOURCES is missing" "list the op's files after SOURCES")
  endif()
  if(NOT CMAKE_CXX_COMPILER_LOADED)
    _cudaop_fail("add_cuda_op(${name}): C++ is not enabled" "write project(... LANGUAGES CXX)")
  endif()

  set(question "")
  foreach(keyword IN LISTS flags single ITEMS ARCHITECTURES CUDA_OPTIONS)
    _cudaop_add_line(${keyword} "${arg_${keyword}}")
  endforeach()
  _cudaop_enable_cuda("add_cuda_op(${name})" early)
  _cudaop_add_variables("")
  # With this, FindCUDAToolkit takes the language's toolkit.
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(CUDA IN_LIST languages)
    set(CMAKE_CUDA_COMPILER_LOADED 1 PARENT_SCOPE)
  endif()
  if(
    CudaOp_HOST_COMPILER
    AND (CudaOp_FRAMEWORK_VERSION OR "$CACHE{CudaOp_FRAMEWORK_VERSION}" STREQUAL "")
  )
    set(CudaOp_FRAMEWORK_VERSION "${CudaOp_FRAMEWORK_VERSION}" CACHE INTERNAL "")
    set(CudaOp_VARIANT "${CudaOp_VARIANT}" CACHE INTERNAL "")
  endif()

  add_library(${name} SHARED ${arg_SOURCES})
  # The question holds the variables that these start from, so a later value is the target's own.
  set_property(TARGET ${name} PROPERTY CUDA_ARCHITECTURES)
  set_property(TARGET ${name} PROPERTY CUDA_RUNTIME_LIBRARY)
  set_target_properties(
    ${name}
    PROPERTIES
      CUDAOP_QUESTION "${question}"
      CUDAOP_FILE "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.dir/cudaop/op.json"
      LINKER_LANGUAGE CXX
  )
  if(arg_SEPARABLE)
    set_property(TARGET ${name} PROPERTY CUDA_SEPARABLE_COMPILATION ON)
  endif()
  target_include_directories(${name} PRIVATE ${arg_INCLUDE_DIRECTORIES})
  # Not target_link_libraries(), which would bind the project to one of its two signatures.
  set_property(TARGET ${name} APPEND PROPERTY LINK_LIBRARIES ${arg_LINK_LIBRARIES})
  foreach(definition IN LISTS arg_DEFINITIONS)
    string(REGEX REPLACE "^${CudaOp_DEFINE_OPTION}" "" definition "${definition}")
    string(REPLACE ";" "\\;" definition "${definition}")
    # As definitions, CMake would drop these or hand them to the build tool for expansion.
    if(definition MATCHES "[(#]" AND NOT definition MATCHES "^\\$<")
      set_property(
        TARGET ${name}
        APPEND
        PROPERTY COMPILE_OPTIONS "${CudaOp_DEFINE_OPTION}${definition}"
      )
    else()
      set_property(TARGET ${name} APPEND PROPERTY COMPILE_DEFINITIONS "${definition}")
    endif()
  endforeach()
  _cudaop_add_options(${name} CUDA)
  _cudaop_add_options(${name} CXX)

  if(CMAKE_EXPORT_COMPILE_COMMANDS AND CudaOp_EDITOR_RULE)
    add_subdirectory(
      "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/detail/editor"
      "CMakeFiles/${name}.dir/editor"
      EXCLUDE_FROM_ALL
    )
  endif()
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _cudaop_leave_folder [[${name}]])")
endfunction()

# Adds the caller's arg_<language>_OPTIONS as one group, from which CMake drops no repeated word.
function(_cudaop_add_options op language)
  foreach(option IN LISTS arg_${language}_OPTIONS)
    if(option MATCHES "(^|>:)SHELL:")
      string(REPLACE "SHELL:" "" option "${option}")
    else()
      string(REGEX REPLACE "([\\\"' ])" "\\\\\\1" option "${option}")
    endif()
    set_property(TARGET ${op} APPEND PROPERTY CUDAOP_${language}_OPTIONS "${option}")
  endforeach()
  if(NOT "${arg_${language}_OPTIONS}" STREQUAL "")
    set(words "$<JOIN:$<GENEX_EVAL:$<TARGET_PROPERTY:${op},CUDAOP_${language}_OPTIONS>>, >")
    target_compile_options(${op} PRIVATE "$<$<COMPILE_LANGUAGE:${language}>:SHELL:${words}>")
  endif()
endfunction()
