# Giving an op its toolchain, once the project has said all that it has to say about the target.

# Runs at the end of the op's folder, whose variables decide the flags.
macro(_cudaop_leave_folder op)
  _cudaop_restore_hidden_defaults()
  _cudaop_note_folder(${op})
endmacro()

function(_cudaop_note_folder op)
  get_property(question TARGET ${op} PROPERTY CUDAOP_QUESTION)
  _cudaop_add_variables(late_)
  set_property(TARGET ${op} PROPERTY CUDAOP_QUESTION "${question}")
  _cudaop_find_sources(${op})
  get_property(folder DIRECTORY PROPERTY PARENT_DIRECTORY)
  while(folder)
    cmake_language(DEFER DIRECTORY "${folder}" CALL _cudaop_restore_hidden_defaults)
    get_property(folder DIRECTORY "${folder}" PROPERTY PARENT_DIRECTORY)
  endwhile()
  get_property(waiting GLOBAL PROPERTY CUDAOP_WAITING_OPS)
  if(NOT waiting)
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _cudaop_complete_ops)
  endif()
  set_property(GLOBAL APPEND PROPERTY CUDAOP_WAITING_OPS ${op})
endfunction()

function(_cudaop_complete_ops)
  # The ops of the top folder leave it after this call was scheduled.
  cmake_language(DEFER GET_CALL_IDS calls)
  foreach(id IN LISTS calls)
    cmake_language(DEFER GET_CALL ${id} call)
    if(call MATCHES "^_cudaop_leave_folder")
      cmake_language(DEFER CALL _cudaop_complete_ops)
      return()
    endif()
  endforeach()
  get_property(ops GLOBAL PROPERTY CUDAOP_WAITING_OPS)
  set_property(GLOBAL PROPERTY CUDAOP_WAITING_OPS "")
  foreach(op IN LISTS ops)
    _cudaop_complete_op(${op})
  endforeach()
  _cudaop_complete_other_targets("${CMAKE_SOURCE_DIR}")
  _cudaop_note_lists()
endfunction()

# Writes a file that changes when the build folder may have got a new header. The depfiles of the
# sources that search there name it. The headers of file(GENERATE) come only after this, so the
# project's own scripts count too.
function(_cudaop_note_lists)
  _cudaop_as_pattern(build "${CMAKE_BINARY_DIR}")
  file(GLOB_RECURSE headers "${build}/*")
  list(FILTER headers INCLUDE REGEX "\\.(h|hh|hpp|hxx|cuh|inc|inl|ipp|tcc|def)$")
  list(FILTER headers EXCLUDE REGEX "/CMakeFiles/")
  set(hashes "")
  foreach(header IN LISTS headers)
    # One that a rule makes is absent at the first configure, and must not count as new at the next.
    get_property(is_generated SOURCE "${header}" PROPERTY GENERATED)
    if(NOT is_generated)
      string(SHA1 hashes "${hashes}${header}")
    endif()
  endforeach()
  set(waiting "${CMAKE_SOURCE_DIR}")
  while(waiting)
    list(POP_FRONT waiting folder)
    _cudaop_as_pattern(own "${folder}")
    file(GLOB scripts LIST_DIRECTORIES false "${own}/*.cmake" "${own}/cmake/*.cmake")
    foreach(script IN LISTS scripts ITEMS "${folder}/CMakeLists.txt")
      if(EXISTS "${script}")
        file(SHA1 "${script}" hash)
        string(APPEND hashes "\n${hash}")
      endif()
    endforeach()
    get_property(below DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
    list(APPEND waiting ${below})
  endwhile()
  file(CONFIGURE OUTPUT "${CMAKE_BINARY_DIR}/CMakeFiles/cudaop/lists" CONTENT "${hashes}")
endfunction()

# A pattern for file(GLOB) that matches this path.
function(_cudaop_as_pattern variable path)
  string(REGEX REPLACE "[][*?]" "?" ${variable} "${path}")
  return(PROPAGATE ${variable})
endfunction()

function(_cudaop_complete_op op)
  _cudaop_find_sources(${op})
  foreach(property IN ITEMS QUESTION FILE SOURCES CUDA_TARGETS)
    get_property(${property} TARGET ${op} PROPERTY CUDAOP_${property})
  endforeach()
  list(REMOVE_DUPLICATES SOURCES)
  set(question "${QUESTION}")
  foreach(property IN ITEMS CUDA_ARCHITECTURES CUDA_RUNTIME_LIBRARY)
    get_property(value TARGET ${op} PROPERTY ${property})
    _cudaop_add_line(${property} "${value}")
  endforeach()
  if(CUDA_TARGETS)
    _cudaop_add_line(cuda_sources 1)
  endif()
  _cudaop_describe_sources(${op})
  _cudaop_probe("add_cuda_op(${op})" op)
  if(op IN_LIST CUDA_TARGETS AND CudaOp_CUDA_FOUND AND NOT CUDA IN_LIST languages)
    _cudaop_fail("add_cuda_op(${op}): the toolkit was found only through a Python that was chosen after this call" "find Python before it, or set Python_EXECUTABLE")
  endif()
  cmake_path(GET FILE PARENT_PATH folder)
  file(MAKE_DIRECTORY "${folder}")
  file(COPY_FILE "${CMAKE_BINARY_DIR}/${CudaOp_OP_FILE}" "${FILE}" ONLY_IF_DIFFERENT)

  # One answer serves many ops, so it holds a stand-in for the name.
  string(MAKE_C_IDENTIFIER "${op}" identifier)
  string(REPLACE CUDAOP_OP_NAME "${identifier}" definitions "${CudaOp_OP_DEFINITIONS}")
  target_compile_definitions(${op} PRIVATE ${definitions})
  target_include_directories(${op} SYSTEM PRIVATE ${CudaOp_OP_INCLUDE_DIRS})
  set_property(TARGET ${op} APPEND PROPERTY COMPILE_FEATURES cxx_std_${CudaOp_OP_STANDARD})
  string(REPLACE "," "$<COMMA>" options "${CudaOp_OP_OPTIONS}")
  target_link_options(${op} BEFORE PRIVATE "$<HOST_LINK:${options}>")
  set_property(TARGET ${op} APPEND PROPERTY LINK_LIBRARIES ${CudaOp_OP_LIBRARIES})
  set_property(TARGET ${op} APPEND PROPERTY BUILD_RPATH ${CudaOp_OP_RUN_PATH})
  set_property(TARGET ${op} PROPERTY CUDA_ARCHITECTURES "${CudaOp_OP_ARCHITECTURES}")
  set_property(TARGET ${op} PROPERTY CUDA_RUNTIME_LIBRARY "${CudaOp_OP_RUNTIME}")
  foreach(target IN LISTS CUDA_TARGETS)
    set_property(TARGET ${target} APPEND PROPERTY CUDAOP_LINKED_FOR ${CudaOp_OP_ARCHITECTURES})
  endforeach()
  if(NOT CudaOp_CUDA_FOUND)
    set_target_properties(
      ${op}
      PROPERTIES CUDA_SEPARABLE_COMPILATION OFF CUDA_RESOLVE_DEVICE_SYMBOLS OFF
    )
  elseif(CudaOp_OP_SEPARABLE)
    _cudaop_set_default(${op} CUDA_SEPARABLE_COMPILATION ON)
  endif()
  _cudaop_set_default(${op} CXX_SCAN_FOR_MODULES OFF)
  if(CudaOp_OP_MODULE_SUFFIX)
    _cudaop_set_default(${op} PREFIX "")
    _cudaop_set_default(${op} SUFFIX "${CudaOp_OP_MODULE_SUFFIX}")
    _cudaop_set_default(${op} NO_SONAME ON)
  endif()
  _cudaop_use_own_libraries(${op})
  _cudaop_wrap_launchers(${op})
  if(TARGET ${op}_clangd AND op IN_LIST CUDA_TARGETS)
    _cudaop_fill_editor_target(${op})
  endif()
endfunction()

# Adds the caller's SOURCES that have architectures of their own to its question.
function(_cudaop_describe_sources op)
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  foreach(path IN LISTS SOURCES)
    set(
      source
      SOURCE
      "${path}"
      TARGET_DIRECTORY
      ${op}
      PROPERTY
    )
    get_property(own ${source} CUDAOP_ARCHITECTURES)
    get_property(supported ${source} CUDAOP_SUPPORTED_ARCHITECTURES)
    if(NOT "${own}${supported}" STREQUAL "")
      _cudaop_add_line(source "${own}|${supported}|${path}")
      set_property(${source} SKIP_UNITY_BUILD_INCLUSION ON)
    endif()
    # CMake would pass over a source whose ending is in other letters than it knows.
    string(TOLOWER "${path}" lower)
    set(language "")
    if(EXISTS "${path}")
      get_property(language ${source} LANGUAGE)
    endif()
    if(lower MATCHES "\\.cu$" AND NOT CUDA IN_LIST languages)
      set_property(${source} LANGUAGE CXX)
      set_property(${source} SKIP_UNITY_BUILD_INCLUSION ON)
    elseif(NOT language AND NOT path MATCHES "\\.[a-z]+$" AND lower MATCHES "\\.(cu|cc|cpp|cxx)$")
      if(CMAKE_MATCH_1 STREQUAL "cu")
        set_property(${source} LANGUAGE CUDA)
      else()
        set_property(${source} LANGUAGE CXX)
      endif()
    elseif(path MATCHES "\\.c$" AND NOT C IN_LIST languages)
      _cudaop_fail("add_cuda_op(${op}): ${path} is C, which is not enabled" "write project(... LANGUAGES C CXX)")
    endif()
  endforeach()
  return(PROPAGATE question languages)
endfunction()

function(_cudaop_set_default target property value)
  get_property(is_set TARGET ${target} PROPERTY ${property} SET)
  if(NOT is_set)
    set_property(TARGET ${target} PROPERTY ${property} "${value}")
  endif()
endfunction()

# Sets the properties that CudaOp::cublas and the like read when this op links them. An op with no
# CUDA of its own takes the package's libraries, like any other target.
function(_cudaop_use_own_libraries op)
  if(CudaOp_CUDA_FOUND OR CUDA_TARGETS)
    set_property(TARGET ${op} PROPERTY CUDAOP_OWN_LIBRARIES TRUE)
  endif()
  foreach(name IN LISTS CudaOp_LIBRARY_NAMES)
    _cudaop_add_library_target(${name} LIBRARY_${name})
    set_target_properties(
      ${op}
      PROPERTIES
        CUDAOP_${name}_LINK_OPTIONS "${CudaOp_LIBRARY_${name}_OPTIONS}"
        CUDAOP_${name}_LINK_LIBRARIES "${CudaOp_LIBRARY_${name}_LIBRARIES}"
        CUDAOP_${name}_LINK_DIRECTORIES "${CudaOp_LIBRARY_${name}_RUN_PATH}"
    )
  endforeach()
endfunction()

# The tool runs the project's own launchers in turn.
function(_cudaop_wrap_launchers op)
  get_target_property(tool CudaOp::cudaop IMPORTED_LOCATION)
  foreach(language IN ITEMS C CXX CUDA)
    get_property(words TARGET ${op} PROPERTY ${language}_COMPILER_LAUNCHER)
    if(words)
      list(PREPEND words --launcher)
    endif()
    set_property(
      TARGET ${op}
      PROPERTY ${language}_COMPILER_LAUNCHER "${tool}" compile ${words} "--op=${FILE}"
    )
  endforeach()
  # No other launcher reaches the device link.
  get_property(rule TARGET ${op} PROPERTY RULE_LAUNCH_LINK)
  set_property(
    TARGET ${op}
    PROPERTY RULE_LAUNCH_LINK "${rule} \"${tool}\" cmake-command \"--op=${FILE}\" --"
  )
endfunction()

# Has the target in editor/CMakeLists.txt stand for the op in compile_commands.json.
function(_cudaop_fill_editor_target op)
  set(twin ${op}_clangd)
  get_property(wanted TARGET ${op} PROPERTY EXPORT_COMPILE_COMMANDS)
  set_property(TARGET ${twin} PROPERTY EXPORT_COMPILE_COMMANDS "${wanted}")
  set_property(TARGET ${op} PROPERTY EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(${twin} SYSTEM PRIVATE ${CudaOp_OP_INCLUDE_DIRS})
  _cudaop_set_editor_options("$<TARGET_PROPERTY:${op},COMPILE_OPTIONS>" TARGET ${twin})
  # The op has its CUDA_OPTIONS as one group, of which clangd can read only a part.
  set(words "$<GENEX_EVAL:$<TARGET_PROPERTY:${op},CUDAOP_CUDA_OPTIONS>>")
  set(words "$<JOIN:$<FILTER:${words},INCLUDE,${CudaOp_EDITOR_WORDS}>, >")
  target_compile_options(${twin} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:SHELL:${words}>")
  foreach(property IN ITEMS CXX_STANDARD CUDA_STANDARD)
    get_property(value TARGET ${op} PROPERTY ${property})
    set_property(TARGET ${twin} PROPERTY ${property} ${value})
  endforeach()
  foreach(path IN LISTS SOURCES)
    set(source SOURCE "${path}" TARGET_DIRECTORY)
    set(properties COMPILE_DEFINITIONS INCLUDE_DIRECTORIES HEADER_FILE_ONLY LANGUAGE)
    if(NOT EXISTS "${path}")
      set_property(${source} ${twin} PROPERTY GENERATED ON)
      list(POP_BACK properties)
    endif()
    foreach(property IN LISTS properties)
      get_property(value ${source} ${op} PROPERTY ${property})
      if(value)
        set_property(${source} ${twin} PROPERTY ${property} "${value}")
      endif()
    endforeach()
    get_property(options ${source} ${op} PROPERTY COMPILE_OPTIONS)
    _cudaop_set_editor_options("${options}" ${source} ${twin})
    set_property(TARGET ${twin} APPEND PROPERTY SOURCES "${path}")
  endforeach()
endfunction()

# Gives the target or source in ARGN these options, less those of nvcc that clangd cannot read.
function(_cudaop_set_editor_options options)
  set(readable "$<FILTER:$<1:${options}>,INCLUDE,${CudaOp_EDITOR_WORDS}>")
  set(is_cuda "$<COMPILE_LANGUAGE:CUDA>")
  set_property(
    ${ARGN}
    PROPERTY COMPILE_OPTIONS "$<${is_cuda}:${readable}>$<$<NOT:${is_cuda}>:${options}>"
  )
endfunction()
