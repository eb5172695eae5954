# Asking the tool. A question is lines of "key value", gathered in the variable `question`; the answer
# is a script that sets CudaOp_ variables. See src/front/cmake/probe.hpp.

# Indented lines are printed as they are.
function(_cudaop_fail cause fix)
  message(FATAL_ERROR " ${cause}\n fix: ${fix}")
endfunction()

macro(_cudaop_read_constants)
  get_property(constants GLOBAL PROPERTY CUDAOP_CONSTANTS)
  cmake_language(EVAL CODE "${constants}")
endmacro()

function(_cudaop_add_line key value)
  string(REPLACE "\n" " " value "${value}")
  set(question "${question}${key} ${value}\n" PARENT_SCOPE)
endfunction()

# Adds the project's variables that the tool wants to know.
function(_cudaop_add_variables prefix)
  _cudaop_read_constants()
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(NOT CUDA IN_LIST languages)
    string(APPEND CudaOp_QUESTION_VARIABLES "|${CudaOp_DETECTION_VARIABLES}")
  endif()
  get_cmake_property(names VARIABLES)
  list(FILTER names INCLUDE REGEX "^(${CudaOp_QUESTION_VARIABLES})$")
  foreach(name IN LISTS names)
    set(value "${${name}}")
    get_property(own GLOBAL PROPERTY CUDAOP_OWN_${name})
    if(NOT "${own}" STREQUAL "" AND "${value}" STREQUAL "${own}")
      get_property(value GLOBAL PROPERTY CUDAOP_USERS_${name})
    endif()
    _cudaop_add_line(${prefix}${name} "${value}")
  endforeach()
  set(question "${question}" PARENT_SCOPE)
endfunction()

# Call before giving a variable a value of ours, which later questions must not take for an order.
function(_cudaop_own name value)
  get_property(own GLOBAL PROPERTY CUDAOP_OWN_${name})
  if(NOT "${${name}}" STREQUAL "${own}")
    set_property(GLOBAL PROPERTY CUDAOP_USERS_${name} "${${name}}")
  endif()
  set_property(GLOBAL PROPERTY CUDAOP_OWN_${name} "${value}")
endfunction()

function(_cudaop_run_probe out caller)
  get_target_property(tool CudaOp::cudaop IMPORTED_LOCATION)
  execute_process(
    COMMAND "${tool}" cmake-probe ${ARGN}
    WORKING_DIRECTORY "${CMAKE_BINARY_DIR}"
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
  set(${out} "${script}" PARENT_SCOPE)
endfunction()

# Sets `answer`, and the variables in it. Each distinct question is asked once in a configure run, and
# the tool remembers what is slow to find out.
macro(_cudaop_probe caller purpose)
  _cudaop_ask("${caller}" ${purpose})
  cmake_language(EVAL CODE "${answer}")
endmacro()

function(_cudaop_ask caller purpose)
  _cudaop_add_line(purpose ${purpose})
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(NOT CUDA IN_LIST languages AND NOT "${purpose}" STREQUAL "op")
    _cudaop_add_line(may_enable 1)
  endif()
  string(SHA1 key "${question}")
  get_property(answer GLOBAL PROPERTY CUDAOP_ANSWER_${key})
  if(NOT answer)
    set(file CMakeFiles/cudaop/questions/${key})
    file(WRITE "${CMAKE_BINARY_DIR}/${file}.txt" "${question}")
    _cudaop_run_probe(answer "${caller}" --description=${file}.txt --op=${file}.json)
    _cudaop_read_constants()
    string(APPEND answer "${constants}")
    set_property(GLOBAL PROPERTY CUDAOP_ANSWER_${key} "${answer}")
    cmake_language(EVAL CODE "${answer}")
    get_target_property(tool CudaOp::cudaop IMPORTED_LOCATION)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${tool}" ${CudaOp_WATCHED})
    _cudaop_say_news("${caller}")
  endif()
  set(answer "${answer}" PARENT_SCOPE)
endfunction()

# The first answer gives the summary. Of later ones, only the lines that differ are printed.
function(_cudaop_say_news caller)
  get_property(said GLOBAL PROPERTY CUDAOP_SAID)
  set(who "")
  if(said)
    set(who "${caller}: ")
  endif()
  foreach(line IN LISTS CudaOp_SUMMARY CudaOp_WARNINGS)
    string(SHA1 key "${line}")
    if(NOT key IN_LIST said AND line IN_LIST CudaOp_WARNINGS)
      message(WARNING " CudaOp: ${line}")
    elseif(NOT key IN_LIST said AND NOT CudaOp_FIND_QUIETLY)
      message(STATUS "CudaOp: ${who}${line}")
    endif()
    list(APPEND said ${key})
  endforeach()
  set_property(GLOBAL PROPERTY CUDAOP_SAID ${said})
endfunction()
