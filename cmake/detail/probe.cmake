# Asking the tool for a toolchain.

# Sets `out` to the probe's options for the project's variables. ARCHITECTURES and CUDART are an
# op's keywords, for which the variables of the same meaning are only defaults.
function(_cudaop_settings out)
  set(
    names
    CUDAOP_CUDA_ROOT
    CUDAToolkit_ROOT
    CUDATOOLKIT_ROOT
    CUDAOP_NVCC
    CMAKE_CUDA_COMPILER
    CUDAOP_HOST_COMPILER
    CMAKE_CUDA_HOST_COMPILER
    CUDAOP_PYTHON
    Python_EXECUTABLE
    Python3_EXECUTABLE
    PYTHON_EXECUTABLE
    CUDAOP_TARGET
    CUDAOP_PINNED
    CUDAOP_DISABLE_CUDA
    DISABLE_CUDA
    CUDA_HOME
    CUDA_PATH
    CUDA_ROOT
    TORCH_CUDA_ARCH_LIST
    CMAKE_CXX_COMPILER
    ARCHITECTURES
    CUDART
  )
  set(ARCHITECTURES "")
  set(CUDART "")
  if(ARGC EQUAL 5)
    set(ARCHITECTURES "${ARGV2}")
    set(CUDART "${ARGV4}")
  endif()
  if(ARCHITECTURES STREQUAL "")
    list(APPEND names CUDAOP_ARCHITECTURES CMAKE_CUDA_ARCHITECTURES)
  endif()
  if(CUDART STREQUAL "")
    list(APPEND names CUDAOP_CUDART)
  endif()
  if(CMAKE_CROSSCOMPILING)
    list(APPEND names CMAKE_SYSTEM_PROCESSOR)
  endif()
  # CMake keeps the options that belong to the compiler apart from its path.
  separate_arguments(compiler_options UNIX_COMMAND "${CMAKE_CXX_COMPILER_ARG1}")
  if(CMAKE_CXX_COMPILER_TARGET AND CMAKE_CXX_COMPILE_OPTIONS_TARGET)
    list(APPEND compiler_options "${CMAKE_CXX_COMPILE_OPTIONS_TARGET}${CMAKE_CXX_COMPILER_TARGET}")
  endif()
  if(CMAKE_SYSROOT AND CMAKE_CXX_COMPILE_OPTIONS_SYSROOT)
    list(APPEND compiler_options "${CMAKE_CXX_COMPILE_OPTIONS_SYSROOT}${CMAKE_SYSROOT}")
  endif()
  list(APPEND CMAKE_CXX_COMPILER ${compiler_options})

  set(options "")
  foreach(name IN LISTS names)
    set(value "${${name}}")
    get_property(own GLOBAL PROPERTY CUDAOP_OWN_${name})
    if(NOT value STREQUAL "" AND value STREQUAL "${own}")
      get_property(value GLOBAL PROPERTY CUDAOP_USERS_${name})
    endif()
    if(NOT "${value}" STREQUAL "" AND NOT value MATCHES "NOTFOUND$")
      # The options travel as a CMake list, so a value's own semicolons become line breaks.
      string(REPLACE ";" "\n" value "${value}")
      list(APPEND options "--setting=${name}=${value}")
    endif()
  endforeach()
  set(${out} "${options}" PARENT_SCOPE)
endfunction()

# Sets the probe's CudaOp_ variables in the caller's scope. Each distinct question is asked once in a
# configure run, and the tool remembers what is slow to find out.
macro(_cudaop_probe caller need options)
  _cudaop_ask(answer "${caller}" "${need}" "${ARGV2}")
  include("${answer}")
endmacro()

function(_cudaop_ask out caller need options)
  # Wherever CUDA was found, the answer is the same however badly it was needed.
  string(SHA1 key "${options}")
  get_property(answer GLOBAL PROPERTY CUDAOP_ANSWER_${key})
  string(SHA1 exact_key "${need};${options}")
  if(NOT answer OR need STREQUAL "--cuda=none")
    get_property(answer GLOBAL PROPERTY CUDAOP_ANSWER_${exact_key})
  endif()
  if(answer)
    set(${out} "${answer}" PARENT_SCOPE)
    return()
  endif()

  string(SUBSTRING "${exact_key}" 0 12 name)
  set(answer "${CMAKE_BINARY_DIR}/CMakeFiles/cudaop/${name}.cmake")
  file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/CMakeFiles/cudaop")
  get_target_property(tool CudaOp::cudaop IMPORTED_LOCATION)
  execute_process(
    COMMAND
      "${tool}" probe --format=cmake --name=CUDAOP_OP_NAME
      "--save-toolchain=${CMAKE_BINARY_DIR}/CMakeFiles/cudaop/${name}.json" ${need} ${options}
    OUTPUT_VARIABLE script
    ERROR_VARIABLE errors
    RESULT_VARIABLE status
  )
  if(NOT status EQUAL 0)
    if(errors STREQUAL "")
      set(errors "cannot run ${tool}: ${status}")
    endif()
    # Indented lines are printed as they are.
    string(REGEX REPLACE "^error: " "" errors "${errors}")
    string(REPLACE "\n" "\n " errors "${errors}")
    message(FATAL_ERROR " ${caller}: ${errors}")
  endif()
  file(WRITE "${answer}" "${script}")
  include("${answer}")
  set_property(GLOBAL PROPERTY CUDAOP_ANSWER_${exact_key} "${answer}")
  if(CudaOp_CUDA_FOUND)
    set_property(GLOBAL PROPERTY CUDAOP_ANSWER_${key} "${answer}")
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${tool}" ${CudaOp_WATCHED})

  if(NOT CudaOp_FIND_QUIETLY AND NOT need STREQUAL "--cuda=none")
    _cudaop_say_once(STATUS "${CudaOp_SUMMARY}")
  endif()
  _cudaop_say_once(WARNING "${CudaOp_WARNINGS}")
  set(${out} "${answer}" PARENT_SCOPE)
endfunction()

function(_cudaop_say_once level lines)
  foreach(line IN LISTS lines)
    string(SHA1 key "${line}")
    get_property(said GLOBAL PROPERTY CUDAOP_SAID_${key})
    if(NOT said AND level STREQUAL "WARNING")
      message(WARNING " CudaOp: ${line}")
    elseif(NOT said)
      message(STATUS "CudaOp: ${line}")
    endif()
    set_property(GLOBAL PROPERTY CUDAOP_SAID_${key} TRUE)
  endforeach()
endfunction()
