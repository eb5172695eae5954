# The variables and imported targets of find_package(CudaOp). They are global, so that the package
# behaves alike whether it was found or added as a subproject.

function(_cudaop_set_up_package prefix)
  cmake_path(NORMAL_PATH prefix)
  if(NOT TARGET CudaOp::cudaop)
    _cudaop_add_own_targets("${prefix}")
    _cudaop_take_back()
    file(REMOVE_RECURSE "${CMAKE_BINARY_DIR}/CMakeFiles/cudaop/questions")
    if(NOT DEFINED CACHE{CudaOp_CUDA_FOUND})
      file(REMOVE "${CMAKE_BINARY_DIR}/CMakeFiles/cudaop/environment")
    endif()
  endif()
  set(question "")
  foreach(component IN LISTS CudaOp_FIND_COMPONENTS)
    _cudaop_add_line(FRAMEWORK "${component}")
  endforeach()
  _cudaop_add_variables("")
  _cudaop_probe("find_package(CudaOp)" package)
  foreach(name IN LISTS CudaOp_DOCUMENTED)
    set(CudaOp_${name} "${CudaOp_${name}}" CACHE INTERNAL "")
  endforeach()
  if(CudaOp_PINNED)
    set_property(
      TARGET CudaOp::runtime
      PROPERTY INTERFACE_COMPILE_DEFINITIONS "CUDAOP_PINNED=\"${CudaOp_PINNED}\""
    )
  endif()
  _cudaop_add_library_target(cudart CUDART)
  foreach(name IN LISTS CudaOp_LIBRARY_NAMES)
    _cudaop_add_library_target(${name} LIBRARY_${name})
  endforeach()
endfunction()

function(_cudaop_add_own_targets prefix)
  cmake_path(APPEND prefix bin cudaop OUTPUT_VARIABLE tool)
  if(CUDAOP_EXECUTABLE)
    set(tool "${CUDAOP_EXECUTABLE}")
  elseif(NOT "$ENV{CUDAOP_EXECUTABLE}" STREQUAL "")
    set(tool "$ENV{CUDAOP_EXECUTABLE}")
  endif()
  if(NOT EXISTS "${tool}" OR IS_DIRECTORY "${tool}")
    _cudaop_fail("the cudaop tool is not at ${tool}" "correct or remove CUDAOP_EXECUTABLE, or install CudaOp again")
  endif()
  add_executable(CudaOp::cudaop IMPORTED GLOBAL)
  set_target_properties(CudaOp::cudaop PROPERTIES IMPORTED_LOCATION "${tool}")
  _cudaop_run_probe(constants "find_package(CudaOp)")
  set_property(GLOBAL PROPERTY CUDAOP_CONSTANTS "${constants}")
  _cudaop_read_constants()

  cmake_path(APPEND prefix include OUTPUT_VARIABLE headers)
  if(NOT EXISTS "${headers}/cudaop")
    set(headers "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../src/runtime")
  endif()
  string(REGEX REPLACE "([\\\"])" "\\\\\\1" literal "${tool}")
  add_library(CudaOp::runtime INTERFACE IMPORTED GLOBAL)
  set_target_properties(
    CudaOp::runtime
    PROPERTIES
      INTERFACE_INCLUDE_DIRECTORIES "${headers}"
      INTERFACE_COMPILE_FEATURES cxx_std_17
      INTERFACE_COMPILE_OPTIONS "${CudaOp_DEFINE_OPTION}CUDAOP_TOOL_PATH=\"${literal}\""
      INTERFACE_LINK_LIBRARIES "${CudaOp_RUNTIME_LIBRARIES}"
  )
endfunction()

# Adds CudaOp::<name> from the probe's CudaOp_<variable>_ values. An op may have another toolkit than
# the package, to fit its framework; there the target stands for that op's own library, so that no
# second cudart or cuBLAS comes in.
function(_cudaop_add_library_target name variable)
  if(TARGET CudaOp::${name})
    return()
  endif()
  add_library(CudaOp::${name} INTERFACE IMPORTED GLOBAL)
  set(in_op "$<BOOL:$<TARGET_PROPERTY:CUDAOP_OWN_LIBRARIES>>")
  set(INCLUDE_DIRECTORIES "${CudaOp_CUDA_INCLUDE_DIRS}")
  set(LINK_OPTIONS "${CudaOp_${variable}_OPTIONS}")
  set(LINK_LIBRARIES "${CudaOp_${variable}_LIBRARIES}")
  set(LINK_DIRECTORIES "${CudaOp_${variable}_RUN_PATH}")
  foreach(property IN ITEMS INCLUDE_DIRECTORIES LINK_OPTIONS LINK_LIBRARIES LINK_DIRECTORIES)
    set(values "$<${in_op}:$<TARGET_PROPERTY:CUDAOP_${name}_${property}>>")
    foreach(value IN LISTS ${property})
      string(REPLACE ">" "$<ANGLE-R>" value "${value}")
      list(APPEND values "$<$<NOT:${in_op}>:${value}>")
    endforeach()
    set_property(TARGET CudaOp::${name} PROPERTY INTERFACE_${property} "${values}")
  endforeach()
endfunction()
