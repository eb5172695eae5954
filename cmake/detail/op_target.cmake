# Turning the library that add_cuda_op() declared into an op, once its folder has been read.

function(_cudaop_complete_op op)
  _cudaop_describe_recipe(${op} "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${op}.dir/cudaop/$<CONFIG>/recipe.txt")
  _cudaop_take_cuda_sources(${op} cuda_sources generated)
  foreach(
    property
    IN
    ITEMS PROBE CUDA_OPTIONAL CUDART PYTHON_MODULE SEPARABLE
  )
    get_property(${property} TARGET ${op} PROPERTY CUDAOP_${property})
  endforeach()
  set(need --cuda=needed)
  if(NOT cuda_sources AND NOT CUDART)
    set(need --cuda=none)
  elseif(CUDA_OPTIONAL)
    list(APPEND need --cuda-optional)
  endif()
  _cudaop_probe("add_cuda_op(${op})" "${need}" "${PROBE}")

  # One answer serves many ops, so it holds a stand-in for the name.
  string(MAKE_C_IDENTIFIER "${op}" identifier)
  string(REPLACE CUDAOP_OP_NAME "${identifier}" definitions "${CudaOp_OP_DEFINITIONS}")
  target_compile_definitions(${op} PRIVATE ${definitions})
  target_include_directories(${op} SYSTEM PRIVATE ${CudaOp_OP_INCLUDE_DIRS})
  target_compile_features(${op} PRIVATE cxx_std_${CudaOp_OP_STANDARD})
  target_link_options(${op} BEFORE PRIVATE ${CudaOp_OP_OPTIONS})
  set_property(TARGET ${op} APPEND PROPERTY LINK_LIBRARIES ${CudaOp_OP_LIBRARIES})
  set_property(TARGET ${op} APPEND PROPERTY BUILD_RPATH ${CudaOp_OP_RUN_PATH})
  _cudaop_set_default(${op} CXX_SCAN_FOR_MODULES OFF)
  if(PYTHON_MODULE)
    _cudaop_set_default(${op} PREFIX "")
    _cudaop_set_default(${op} SUFFIX "${CudaOp_OP_MODULE_SUFFIX}")
    _cudaop_set_default(${op} NO_SONAME ON)
  endif()
  _cudaop_use_own_libraries(${op} "${need}")
  _cudaop_wrap_launchers(${op})

  get_target_property(tool CudaOp::cudaop IMPORTED_LOCATION)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${op}.dir/cudaop/$<CONFIG>")
  set(
    compile
    "${tool}"
    cmake-object
    --toolchain
    "${CudaOp_TOOLCHAIN_FILE}"
    --description
    "${folder}/target.txt"
  )
  set(inputs "${tool}" "${CudaOp_TOOLCHAIN_FILE}" "${folder}/target.txt")
  set(objects "")
  foreach(entry IN LISTS cuda_sources)
    _cudaop_add_cuda_object(${op} "${entry}" object)
    list(APPEND objects "${object}")
  endforeach()
  if(SEPARABLE AND CudaOp_CUDA_FOUND AND objects)
    file(
      GENERATE OUTPUT "${folder}/objects.txt"
      CONTENT "object $<JOIN:${objects},\nobject >\n"
      TARGET ${op}
    )
    add_custom_command(
      OUTPUT "${folder}/device_link.o"
      COMMAND ${compile} --description "${folder}/objects.txt" -o "${folder}/device_link.o"
      DEPENDS ${inputs} "${folder}/objects.txt" ${objects}
      COMMENT "Linking the device code of ${op}"
      VERBATIM
    )
    list(APPEND objects "${folder}/device_link.o")
  endif()
  target_sources(${op} PRIVATE ${objects})
  if(cuda_sources)
    _cudaop_add_editor_target(${op} "${cuda_sources}")
  endif()
  _cudaop_describe_target(${op} "${folder}/target.txt")
  set_property(TARGET ${op} PROPERTY CUDAOP_BUILT_WITH "${CudaOp_TOOLCHAIN_FILE}")
  cmake_language(
    EVAL CODE
      "cmake_language(DEFER DIRECTORY [==[${CMAKE_SOURCE_DIR}]==] CALL _cudaop_close_op [[${op}]])"
  )
endfunction()

# Runs when the whole project has been read.
function(_cudaop_close_op op)
  get_property(sources TARGET ${op} PROPERTY SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cu>*$")
  if(sources)
    message(
      FATAL_ERROR
      " ${sources} was added to ${op} after its folder had been read\n fix: add it in the folder that calls add_cuda_op(${op}), or below it"
    )
  endif()
  _cudaop_collect_language_views(${op})
endfunction()

function(_cudaop_set_default op property value)
  get_property(is_set TARGET ${op} PROPERTY ${property} SET)
  if(NOT is_set)
    set_property(TARGET ${op} PROPERTY ${property} "${value}")
  endif()
endfunction()

# Removes the CUDA sources from the target, where an enabled CUDA language would compile them too.
# Also lists the generated headers, which they may include.
function(_cudaop_take_cuda_sources op out_cuda out_generated)
  get_property(sources TARGET ${op} PROPERTY SOURCES)
  set(cuda "")
  set(generated "")
  set(rest "")
  foreach(source IN LISTS sources)
    if(source MATCHES "\\.cu$" OR source MATCHES "^\\$<.+:[^:<>]+\\.cu>$")
      list(APPEND cuda "${source}")
      continue()
    endif()
    list(APPEND rest "${source}")
    if(source MATCHES "\\.c$" AND NOT CMAKE_C_COMPILER_LOADED)
      message(
        FATAL_ERROR
        " add_cuda_op(${op}): ${source} is C, which is not enabled\n fix: write project(... LANGUAGES C CXX)"
      )
    elseif(NOT source MATCHES "\\$<|\\.(c|cc|cpp|cxx|o)$")
      _cudaop_locate("${source}" path is_generated)
      if(is_generated)
        list(APPEND generated "${path}")
      endif()
    endif()
  endforeach()
  list(REMOVE_DUPLICATES cuda)
  set_property(TARGET ${op} PROPERTY SOURCES "${rest}")
  set(${out_cuda} "${cuda}" PARENT_SCOPE)
  set(${out_generated} "${generated}" PARENT_SCOPE)
endfunction()

# As in add_library(), a relative path is in the source folder unless it names a generated file.
function(_cudaop_locate source out_path out_generated)
  cmake_path(
    ABSOLUTE_PATH source
    BASE_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    NORMALIZE
    OUTPUT_VARIABLE path
  )
  if(NOT EXISTS "${path}")
    cmake_path(
      ABSOLUTE_PATH source
      BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
      NORMALIZE
      OUTPUT_VARIABLE path
    )
  endif()
  get_source_file_property(generated "${path}" GENERATED)
  set(${out_path} "${path}" PARENT_SCOPE)
  set(${out_generated} "${generated}" PARENT_SCOPE)
endfunction()

# Uses `folder`, `compile`, `inputs` and `generated` of _cudaop_complete_op().
function(_cudaop_add_cuda_object op source out)
  set(condition "")
  if(source MATCHES "^\\$<(.+):([^:<>]+)>$")
    set(condition "${CMAKE_MATCH_1}")
    set(source "${CMAKE_MATCH_2}")
  endif()
  _cudaop_locate("${source}" path is_generated)
  if(
    NOT EXISTS "${path}"
    AND NOT is_generated
    AND NOT path MATCHES "\\$<"
    AND NOT IS_ABSOLUTE "${source}"
  )
    message(
      FATAL_ERROR
      " add_cuda_op(${op}): cannot find the source ${source}\n fix: correct its path, which counts from ${CMAKE_CURRENT_SOURCE_DIR}"
    )
  endif()
  # Sources of one name differ in their folders.
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" OUTPUT_VARIABLE shown)
  string(SHA1 hash "${shown}")
  string(SUBSTRING "${hash}" 0 8 hash)
  cmake_path(GET path STEM stem)
  string(MAKE_C_IDENTIFIER "${stem}" stem)
  set(base "${folder}/${stem}-${hash}")

  _cudaop_describe_source(${op} "${path}" "${base}.txt")
  get_property(also SOURCE "${path}" PROPERTY OBJECT_DEPENDS)
  string(REGEX REPLACE "[^A-Za-z0-9_./ +-]" "_" shown "${shown}")
  add_custom_command(
    OUTPUT "${base}.o"
    COMMAND ${compile} --description "${base}.txt" -o "${base}.o" --depfile "${base}.d"
    DEPENDS "${path}" "${base}.txt" ${inputs} ${generated} ${also}
    DEPFILE "${base}.d"
    COMMENT "Building CUDA object of ${shown} for ${op}"
    VERBATIM
  )
  if(condition STREQUAL "")
    set(${out} "${base}.o" PARENT_SCOPE)
  else()
    set(${out} "$<${condition}:${base}.o>" PARENT_SCOPE)
  endif()
endfunction()

# Sets the properties that CudaOp::cublas and the like read when this op links them.
function(_cudaop_use_own_libraries op need)
  # An op with no CUDA of its own takes the package's libraries, like any other target.
  if(need STREQUAL "--cuda=none")
    return()
  endif()
  set_property(TARGET ${op} PROPERTY CUDAOP_TOOLCHAIN_FILE "${CudaOp_TOOLCHAIN_FILE}")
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

# CMake compiles the C and C++ sources and links, through `cudaop cmake-command` and then any
# launcher of the project's.
function(_cudaop_wrap_launchers op)
  get_target_property(tool CudaOp::cudaop IMPORTED_LOCATION)
  foreach(property IN ITEMS C_COMPILER_LAUNCHER CXX_COMPILER_LAUNCHER CXX_LINKER_LAUNCHER)
    get_property(words TARGET ${op} PROPERTY ${property})
    list(TRANSFORM words PREPEND "--launcher=")
    if(property MATCHES "COMPILER")
      list(APPEND words "--toolchain=${CudaOp_TOOLCHAIN_FILE}")
    endif()
    set_property(
      TARGET ${op}
      PROPERTY ${property} "${tool}" cmake-command ${words} --
    )
  endforeach()
endfunction()

# Custom commands do not reach compile_commands.json, so a target that is never built holds the CUDA
# sources, with the op's properties and the options that clangd needs.
function(_cudaop_add_editor_target op sources)
  get_property(wanted TARGET ${op} PROPERTY EXPORT_COMPILE_COMMANDS)
  if(NOT wanted)
    return()
  endif()
  set(twin ${op}_clangd)
  add_library(${twin} OBJECT EXCLUDE_FROM_ALL ${sources})
  if(NOT CMAKE_CUDA_COMPILER_LOADED)
    list(TRANSFORM sources REPLACE "^\\$<.+:([^:<>]+)>$" "\\1")
    set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX)
    target_compile_options(${twin} PRIVATE ${CudaOp_EDITOR_OPTIONS})
  endif()
  foreach(property IN ITEMS INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_FEATURES)
    set_property(TARGET ${twin} PROPERTY ${property} "$<TARGET_PROPERTY:${op},${property}>")
  endforeach()
  target_include_directories(${twin} SYSTEM PRIVATE ${CudaOp_OP_INCLUDE_DIRS})
  get_property(standard TARGET ${op} PROPERTY CXX_STANDARD)
  if(NOT standard OR standard LESS CudaOp_OP_STANDARD)
    set(standard ${CudaOp_OP_STANDARD})
  endif()
  set_target_properties(
    ${twin}
    PROPERTIES
      CXX_STANDARD ${standard}
      CXX_SCAN_FOR_MODULES OFF
      EXPORT_COMPILE_COMMANDS ON
      UNITY_BUILD OFF
  )
endfunction()
