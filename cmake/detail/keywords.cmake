# Checks the caller's parsed `arg_` variables. A misspelt keyword would pass as one more value of the
# list before it, so words that are close to a keyword are refused too.
function(_cudaop_check_keywords call single others words)
  set(keywords ${single} ${others})
  list(JOIN keywords ", " names)
  set(unknown ${arg_UNPARSED_ARGUMENTS})
  set(listed arg_SOURCES arg_ARCHITECTURES arg_INCLUDE_DIRECTORIES arg_TARGETS)
  foreach(word IN LISTS ${listed} arg_CUDA_OPTIONS arg_CXX_OPTIONS)
    if(
      NOT TARGET "${word}"
      AND word MATCHES "^[A-Z][A-Z_]+[A-Z]$"
      AND NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${word}"
      AND NOT word MATCHES "^(ALL|AUTO|COMMON|NATIVE)$"
    )
      list(FIND words "${word}" at)
      math(EXPR at "${at} - 1")
      list(GET words ${at} before)
      if(NOT before MATCHES "^-.$")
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
    _cudaop_fail("${call}: unknown keyword '${word}'" "use one of ${names}")
  endif()
  # A list may well be empty.
  foreach(keyword IN LISTS single)
    if(keyword IN_LIST words AND "${arg_${keyword}}" STREQUAL "")
      _cudaop_fail("${call}: ${keyword} has no value" "give it one, or leave the keyword out")
    endif()
  endforeach()
endfunction()
