# Finding what an op is made of, as far as that can be told before generator expressions are evaluated.
# Every condition counts as true.

# Adds to the op's CUDAOP_SOURCES the files that it compiles, and to its CUDAOP_CUDA_TARGETS each
# target that brings CUDA code into it. Imported targets can be seen only in their own folder.
function(_cudaop_find_sources op)
  set(queue ${op})
  set(seen ${op})
  while(NOT "${queue}" STREQUAL "")
    list(POP_FRONT queue target)
    get_property(aliased TARGET ${target} PROPERTY ALIASED_TARGET)
    if(aliased)
      set(target ${aliased})
    endif()
    get_property(type TARGET ${target} PROPERTY TYPE)
    get_property(links TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
    if("${target}" STREQUAL "${op}" OR type MATCHES "STATIC|OBJECT")
      get_property(own TARGET ${target} PROPERTY LINK_LIBRARIES)
      list(APPEND links ${own})
      _cudaop_note_sources(${op} ${target} SOURCES)
    endif()
    if(NOT "${target}" STREQUAL "${op}")
      _cudaop_note_sources(${op} ${target} INTERFACE_SOURCES)
    endif()
    string(REGEX MATCHALL "[A-Za-z0-9_.+-]+(::[A-Za-z0-9_.+-]+)*" words "${links}")
    foreach(word IN LISTS words)
      if(TARGET "${word}" AND NOT word IN_LIST seen)
        list(APPEND seen "${word}")
        list(APPEND queue "${word}")
      endif()
    endforeach()
  endwhile()
endfunction()

# Also adds the object libraries among the sources to the caller's `links`.
function(_cudaop_note_sources op target property)
  get_property(sources TARGET ${target} PROPERTY ${property})
  string(REGEX MATCHALL "TARGET_OBJECTS:[^>]+" objects "${sources}")
  set(links ${links} ${objects} PARENT_SCOPE)
  set(owner ${op})
  if("${property}" STREQUAL "SOURCES")
    set(owner ${target})
  endif()
  get_property(languages TARGET ${target} PROPERTY IMPORTED_CONFIGURATIONS)
  list(TRANSFORM languages PREPEND _)
  foreach(suffix IN LISTS languages ITEMS "")
    get_property(linked TARGET ${target} PROPERTY IMPORTED_LINK_INTERFACE_LANGUAGES${suffix})
    if(CUDA IN_LIST linked)
      set_property(TARGET ${op} APPEND PROPERTY CUDAOP_CUDA_TARGETS ${op})
    endif()
  endforeach()
  get_property(source_folder TARGET ${target} PROPERTY SOURCE_DIR)
  get_property(binary_folder TARGET ${target} PROPERTY BINARY_DIR)
  foreach(source IN LISTS sources)
    if(source MATCHES "\\$<|>$")
      string(REGEX MATCHALL "[^<>:,]+\\.[A-Za-z]+" source "${source}")
    endif()
    foreach(name IN LISTS source)
      cmake_path(
        ABSOLUTE_PATH name
        BASE_DIRECTORY "${source_folder}"
        NORMALIZE
        OUTPUT_VARIABLE path
      )
      if(NOT EXISTS "${path}")
        cmake_path(
          ABSOLUTE_PATH name
          BASE_DIRECTORY "${binary_folder}"
          NORMALIZE
          OUTPUT_VARIABLE path
        )
      endif()
      # CMake looks for the file when it is asked for the language.
      set(language "")
      if(EXISTS "${path}")
        get_property(language SOURCE "${path}" TARGET_DIRECTORY ${owner} PROPERTY LANGUAGE)
      endif()
      if(language STREQUAL "CUDA" OR (path MATCHES "\\.[cC][uU]$" AND NOT language))
        set_property(TARGET ${op} APPEND PROPERTY CUDAOP_CUDA_TARGETS ${owner})
      endif()
      if("${owner}" STREQUAL "${op}")
        set_property(TARGET ${op} APPEND PROPERTY CUDAOP_SOURCES "${path}")
        continue()
      endif()
      get_source_file_property(
        supported
        "${path}"
        TARGET_DIRECTORY ${owner}
        CUDAOP_SUPPORTED_ARCHITECTURES
      )
      if(supported)
        _cudaop_fail("${name} has CUDAOP_SUPPORTED_ARCHITECTURES, but is compiled by ${owner}, which is no op" "list it among the sources of ${op}, or the INTERFACE sources of ${owner}")
      endif()
    endforeach()
  endforeach()
endfunction()
