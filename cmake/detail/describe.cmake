# Writing down an op's properties for `cudaop compile`, as lines of "key value". They go through
# files so that no shell or build tool sees them, and so that a change rebuilds the objects.
# src/build/cmake_target.cpp reads them.

# Appends to `text` one line for each item of the list that `expression` gives.
macro(_cudaop_line key expression)
  string(APPEND text "${key} $<JOIN:${expression},\n${key} >\n")
endmacro()

# The same for a value of ours, which may hold generator expressions. It passes through a property,
# where its commas and brackets mean nothing.
function(_cudaop_value_line op key property value)
  if(NOT value STREQUAL "")
    set_property(TARGET ${op} PROPERTY ${property} "${value}")
    _cudaop_line(${key} "$<TARGET_GENEX_EVAL:${op},$<TARGET_PROPERTY:${op},${property}>>")
    set(text "${text}" PARENT_SCOPE)
  endif()
endfunction()

function(_cudaop_describe_target op file)
  set(text "name ${op}\nconfiguration $<CONFIG>\n")
  foreach(
    pair
    IN
    ITEMS
      include:INCLUDE_DIRECTORIES
      definition:COMPILE_DEFINITIONS
      definition:DEFINE_SYMBOL
      option:COMPILE_OPTIONS
      feature:COMPILE_FEATURES
      standard:CXX_STANDARD
      cuda_standard:CUDA_STANDARD
      visibility:CUDA_VISIBILITY_PRESET
      warnings_are_errors:COMPILE_WARNING_AS_ERROR
      python_module:CUDAOP_PYTHON_MODULE
      separable:CUDAOP_SEPARABLE
      stable_abi:CUDAOP_STABLE_ABI
  )
    string(REPLACE ":" ";" pair "${pair}")
    list(POP_FRONT pair key property)
    _cudaop_line(${key} "$<TARGET_PROPERTY:${op},${property}>")
  endforeach()
  foreach(
    pair
    IN
    ITEMS
      nvcc_option:CUDA_OPTIONS
      system_include:SYSTEM_INCLUDES
      cxx_include:CXX_INCLUDE_DIRECTORIES
      cuda_include:CUDA_INCLUDE_DIRECTORIES
      cxx_definition:CXX_COMPILE_DEFINITIONS
      cuda_definition:CUDA_COMPILE_DEFINITIONS
      cxx_option:CXX_COMPILE_OPTIONS
      cuda_option:CUDA_COMPILE_OPTIONS
  )
    string(REPLACE ":" ";" pair "${pair}")
    list(POP_FRONT pair key property)
    _cudaop_line(${key} "$<TARGET_GENEX_EVAL:${op},$<TARGET_PROPERTY:${op},CUDAOP_${property}>>")
  endforeach()

  get_property(launcher TARGET ${op} PROPERTY CUDA_COMPILER_LAUNCHER)
  if(NOT launcher AND NOT DEFINED CMAKE_CUDA_COMPILER_LAUNCHER)
    set(launcher "$ENV{CMAKE_CUDA_COMPILER_LAUNCHER}")
  elseif(NOT launcher)
    set(launcher "${CMAKE_CUDA_COMPILER_LAUNCHER}")
  endif()
  _cudaop_value_line(${op} launcher CUDAOP_LAUNCHER "${launcher}")
  if(DEFINED CMAKE_CUDA_FLAGS)
    _cudaop_value_line(${op} flags CUDAOP_FLAGS "${CMAKE_CUDA_FLAGS}")
  else()
    _cudaop_value_line(${op} flags CUDAOP_FLAGS "$ENV{CUDAFLAGS}")
  endif()
  foreach(configuration IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
    string(TOUPPER "${configuration}" upper)
    if(CMAKE_CUDA_FLAGS_${upper})
      set_property(TARGET ${op} PROPERTY CUDAOP_FLAGS_${upper} "${CMAKE_CUDA_FLAGS_${upper}}")
      _cudaop_line(flags "$<$<CONFIG:${configuration}>:$<TARGET_PROPERTY:${op},CUDAOP_FLAGS_${upper}>>")
    endif()
  endforeach()

  # Imported targets are visible only here; others may not exist until the project has been read.
  _cudaop_collect_language_views(${op})
  file(GENERATE OUTPUT "${file}" CONTENT "${text}" CONDITION "$<COMPILE_LANGUAGE:CXX>" TARGET ${op})
endfunction()

function(_cudaop_describe_source op source file)
  set(text "")
  string(SHA1 id "${source}")
  _cudaop_value_line(${op} source CUDAOP_SOURCE_${id} "${source}")
  foreach(
    pair
    IN
    ITEMS
      architecture:CUDAOP_ARCHITECTURES
      source_include:INCLUDE_DIRECTORIES
      source_definition:COMPILE_DEFINITIONS
      nvcc_option:COMPILE_OPTIONS
      flags:COMPILE_FLAGS
  )
    string(REPLACE ":" ";" pair "${pair}")
    list(POP_FRONT pair key property)
    get_property(value SOURCE "${source}" PROPERTY ${property})
    _cudaop_as_cuda(value)
    _cudaop_value_line(${op} ${key} CUDAOP_SOURCE_${id}_${property} "${value}")
  endforeach()
  file(GENERATE OUTPUT "${file}" CONTENT "${text}" CONDITION "$<COMPILE_LANGUAGE:CXX>" TARGET ${op})
endfunction()

# What the op's manifest needs beyond that.
function(_cudaop_describe_recipe op file)
  set(text "")
  get_property(sources TARGET ${op} PROPERTY SOURCES)
  set(entries "")
  foreach(source IN LISTS sources)
    set(condition 1)
    if(source MATCHES "^\\$<(.+):([^:<>]+\\.[a-z]+)>$")
      set(condition "${CMAKE_MATCH_1}")
      set(source "${CMAKE_MATCH_2}")
    elseif(source MATCHES "^\\$<")
      list(APPEND entries "|/objects-of-another-target.o")
      continue()
    endif()
    _cudaop_locate("${source}" path is_generated)
    get_property(architectures SOURCE "${path}" PROPERTY CUDAOP_ARCHITECTURES)
    list(JOIN architectures " " architectures)
    list(APPEND entries "$<${condition}:${architectures}|${path}>")
  endforeach()
  _cudaop_value_line(${op} op_source CUDAOP_OP_SOURCES "${entries}")
  _cudaop_line(architectures "$<TARGET_PROPERTY:${op},CUDAOP_ASKED_ARCHITECTURES>")
  _cudaop_line(cuda_optional "$<TARGET_PROPERTY:${op},CUDAOP_CUDA_OPTIONAL>")
  _cudaop_line(cudart "$<TARGET_PROPERTY:${op},CUDAOP_CUDART>")
  get_property(options TARGET ${op} PROPERTY LINK_OPTIONS)
  list(FILTER options EXCLUDE REGEX "\\$<")
  _cudaop_value_line(${op} link_option CUDAOP_OWN_LINK_OPTIONS "${options}")
  _cudaop_line(link "$<TARGET_GENEX_EVAL:${op},$<TARGET_PROPERTY:${op},CUDAOP_LINKED>>")
  file(GENERATE OUTPUT "${file}" CONTENT "${text}" CONDITION "$<COMPILE_LANGUAGE:CXX>" TARGET ${op})
endfunction()

# Notes one item that the op links, as the file or the name that a recipe would hold.
function(_cudaop_note_link op link)
  if(TARGET "${link}" AND NOT link MATCHES "^CudaOp::")
    get_property(type TARGET ${link} PROPERTY TYPE)
    if(type STREQUAL "INTERFACE_LIBRARY")
      return()
    elseif(type STREQUAL "OBJECT_LIBRARY")
      set(link "/${link}.o")
    else()
      set(link "$<TARGET_FILE:${link}>")
    endif()
  elseif(link MATCHES "^::@|\\$<|>$")
    return()
  endif()
  set_property(TARGET ${op} APPEND PROPERTY CUDAOP_LINKED "${link}")
endfunction()

# Rewrites the tests of the language in a variable to what they give for CUDA.
function(_cudaop_as_cuda variable)
  string(
    REGEX REPLACE
      "\\$<COMPILE_LANGUAGE:([^>]*,)?CUDA(,[^>]*)?>|\\$<COMPILE_LANG_AND_ID:CUDA,[^>]*NVIDIA[^>]*>"
    "1"
    value
    "${${variable}}"
  )
  string(REGEX REPLACE "\\$<COMPILE_(LANGUAGE|LANG_AND_ID):[^>]*>" "0" value "${value}")
  string(REPLACE "$<COMPILE_LANGUAGE>" "CUDA" value "${value}")
  set(${variable} "${value}" PARENT_SCOPE)
endfunction()

# CMake evaluates $<COMPILE_LANGUAGE:CUDA> only where that language is enabled. So the properties of
# the op and of all that it links are also kept twice, as written and as they read for CUDA, and the
# tool applies the difference. This also finds the include folders that count as system ones.
function(_cudaop_collect_language_views op)
  set(queue ${op})
  set(seen ${op})
  set(condition_${op} 1)
  while(NOT queue STREQUAL "")
    list(POP_FRONT queue target)
    set(scope INTERFACE_)
    if(target STREQUAL op)
      set(scope "")
    endif()
    set(condition "${condition_${target}}")
    foreach(property IN ITEMS INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS)
      get_property(value TARGET ${target} PROPERTY ${scope}${property})
      if("${value}" STREQUAL "")
        continue()
      elseif(NOT condition STREQUAL "1")
        set(value "$<${condition}:${value}>")
      endif()
      set_property(TARGET ${op} APPEND PROPERTY CUDAOP_CXX_${property} "${value}")
      _cudaop_as_cuda(value)
      set_property(TARGET ${op} APPEND PROPERTY CUDAOP_CUDA_${property} "${value}")
    endforeach()
    get_property(is_system TARGET ${target} PROPERTY SYSTEM)
    get_property(folders TARGET ${target} PROPERTY INTERFACE_SYSTEM_INCLUDE_DIRECTORIES)
    if(is_system AND scope)
      get_property(folders TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
    endif()
    _cudaop_as_cuda(folders)
    set_property(TARGET ${op} APPEND PROPERTY CUDAOP_SYSTEM_INCLUDES "${folders}")

    get_property(links TARGET ${target} PROPERTY ${scope}LINK_LIBRARIES)
    foreach(link IN LISTS links)
      set(inner "${condition}")
      if(link MATCHES "LINK_ONLY|INSTALL_INTERFACE")
        continue()
      elseif(link MATCHES "^\\$<(BUILD_INTERFACE|\\$<.+>):([^<>]+)>$")
        set(inner "$<AND:${condition},$<BOOL:$<${CMAKE_MATCH_1}:1>>>")
        set(link "${CMAKE_MATCH_2}")
      endif()
      _cudaop_note_link(${op} "${link}")
      if(TARGET "${link}" AND NOT link IN_LIST seen)
        list(APPEND seen "${link}")
        list(APPEND queue "${link}")
        set(condition_${link} "${inner}")
      endif()
    endforeach()
  endwhile()
endfunction()
