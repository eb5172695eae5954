#[[
add_cuda_op(<name> SOURCES <file>...
    [FRAMEWORK none|torch|jax] [PYTHON_MODULE] [STABLE_ABI <torch version>]
    [ARCHITECTURES <arch>...] [CUDART auto|static|shared] [CUDA_OPTIONAL] [SEPARABLE]
    [INCLUDE_DIRECTORIES <dir>...] [DEFINITIONS <def>...] [LINK_LIBRARIES <lib>...]
    [CUDA_OPTIONS <flag>...] [CXX_OPTIONS <flag>...])

Adds an ordinary shared library whose CUDA sources are compiled by cudaop. See docs/cmake.md.
]]
function(add_cuda_op name)
  set(flags PYTHON_MODULE CUDA_OPTIONAL SEPARABLE)
  set(single FRAMEWORK STABLE_ABI CUDART)
  set(
    lists
    SOURCES
    ARCHITECTURES
    INCLUDE_DIRECTORIES
    DEFINITIONS
    LINK_LIBRARIES
    CUDA_OPTIONS
    CXX_OPTIONS
  )
  cmake_parse_arguments(PARSE_ARGV 1 arg "${flags}" "${single}" "${lists}")
  _cudaop_check_keywords("add_cuda_op(${name})" "${flags};${single};${lists}" "${ARGN}")
  if(NOT arg_SOURCES)
    message(
      FATAL_ERROR
      " add_cuda_op(${name}): SOURCES is missing\n fix: list the op's files after SOURCES"
    )
  endif()
  if(NOT CMAKE_CXX_COMPILER_LOADED)
    message(
      FATAL_ERROR
      " add_cuda_op(${name}): C++ is not enabled\n fix: write project(... LANGUAGES CXX)"
    )
  endif()

  add_library(${name} SHARED ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${arg_INCLUDE_DIRECTORIES})
  # Not target_link_libraries(), which would bind the project to one of its two signatures.
  set_property(TARGET ${name} APPEND PROPERTY LINK_LIBRARIES ${arg_LINK_LIBRARIES})
  foreach(definition IN LISTS arg_DEFINITIONS)
    string(REGEX REPLACE "^-D" "" definition "${definition}")
    string(REPLACE ";" "\\;" definition "${definition}")
    # As definitions, CMake would drop these or hand them to the build tool for expansion.
    if(definition MATCHES "[(#]" AND NOT definition MATCHES "^\\$<")
      set_property(TARGET ${name} APPEND PROPERTY COMPILE_OPTIONS "-D${definition}")
    else()
      set_property(TARGET ${name} APPEND PROPERTY COMPILE_DEFINITIONS "${definition}")
    endif()
  endforeach()
  if(DEFINED arg_CXX_OPTIONS)
    set_property(TARGET ${name} PROPERTY CUDAOP_CXX_OPTIONS "${arg_CXX_OPTIONS}")
    target_compile_options(
      ${name}
      PRIVATE
        "$<$<COMPILE_LANGUAGE:CXX>:$<GENEX_EVAL:$<TARGET_PROPERTY:${name},CUDAOP_CXX_OPTIONS>>>"
    )
  endif()

  _cudaop_settings(probe ARCHITECTURES "${arg_ARCHITECTURES}" CUDART "${arg_CUDART}")
  foreach(keyword IN ITEMS FRAMEWORK STABLE_ABI PYTHON_MODULE SEPARABLE)
    string(TOLOWER "--${keyword}" option)
    string(REPLACE "_" "-" option "${option}")
    if(keyword IN_LIST single AND DEFINED arg_${keyword})
      list(APPEND probe "${option}=${arg_${keyword}}")
    elseif(arg_${keyword})
      list(APPEND probe "${option}")
    endif()
  endforeach()
  set_target_properties(
    ${name}
    PROPERTIES
      CUDAOP_PROBE "${probe}"
      CUDAOP_ASKED_ARCHITECTURES "${arg_ARCHITECTURES}"
      CUDAOP_CUDA_OPTIONS "${arg_CUDA_OPTIONS}"
      CUDAOP_CUDA_OPTIONAL "${arg_CUDA_OPTIONAL}"
      CUDAOP_CUDART "${arg_CUDART}"
      CUDAOP_PYTHON_MODULE "${arg_PYTHON_MODULE}"
      CUDAOP_SEPARABLE "${arg_SEPARABLE}"
      CUDAOP_STABLE_ABI "${arg_STABLE_ABI}"
      LINKER_LANGUAGE CXX
  )
  # Sources and their properties can be added until the folder's CMakeLists.txt ends.
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _cudaop_complete_op [[${name}]])")
endfunction()

# Checks the caller's parsed `arg_` variables. A misspelt keyword would pass as one more value of the
# list before it, so words that are close to a keyword are refused too.
function(_cudaop_check_keywords call keywords words)
  list(JOIN keywords ", " names)
  set(unknown ${arg_UNPARSED_ARGUMENTS})
  foreach(
    word
    IN
    LISTS
      arg_SOURCES
      arg_ARCHITECTURES
      arg_INCLUDE_DIRECTORIES
      arg_CUDA_OPTIONS
      arg_CXX_OPTIONS
      arg_TARGETS
  )
    if(
      NOT TARGET "${word}"
      AND word MATCHES "^[A-Z][A-Z_]+[A-Z]$"
      AND NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${word}"
      AND NOT word MATCHES "^(ALL|AUTO|COMMON|NATIVE)$"
    )
      list(FIND words "${word}" at)
      math(EXPR at "${at} - 1")
      list(GET words ${at} before)
      if(NOT before MATCHES "^-[DU]$")
        list(APPEND unknown "${word}")
      endif()
    endif()
  endforeach()
  foreach(word IN LISTS arg_LINK_LIBRARIES arg_DEFINITIONS)
    foreach(keyword IN LISTS keywords)
      if(
        "${word}S" STREQUAL keyword
        OR word STREQUAL "${keyword}S"
        OR word MATCHES "^(COMPILE_(DEFINITIONS|OPTIONS)|INCLUDE_DIRS|LINK_OPTIONS)$"
      )
        list(APPEND unknown "${word}")
      endif()
    endforeach()
  endforeach()
  list(LENGTH unknown count)
  if(count GREATER 0)
    list(GET unknown 0 word)
    message(FATAL_ERROR " ${call}: unknown keyword '${word}'\n fix: use one of ${names}")
  endif()
  foreach(keyword IN LISTS keywords)
    if(
      keyword IN_LIST arg_KEYWORDS_MISSING_VALUES
      OR (keyword IN_LIST words AND "${arg_${keyword}}" STREQUAL "")
    )
      message(
        FATAL_ERROR
        " ${call}: ${keyword} has no value\n fix: give it one, or leave the keyword out"
      )
    endif()
  endforeach()
endfunction()
