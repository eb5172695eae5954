# Builds the tool for this machine and installs it below `folder`, for a project that has CudaOp as a
# subproject. Meson runs this file as a script.

function(_cudaop_run_for_tool what)
  execute_process(
    COMMAND ${ARGN}
    OUTPUT_VARIABLE output
    ERROR_VARIABLE output
    RESULT_VARIABLE status
  )
  if(NOT status EQUAL 0)
    string(REPLACE "\n" "\n " output "${output}")
    message(
      FATAL_ERROR
      " CudaOp could not ${what} its tool; CUDAOP_EXECUTABLE can name one that is already built.\n ${output}"
    )
  endif()
endfunction()

function(_cudaop_build_tool folder)
  set(build "${folder}/tool-build")
  if(NOT EXISTS "${folder}/tool/bin/cudaop")
    message(STATUS "CudaOp: building the cudaop tool, once for this build folder")
    # The parent's compiler and flags may be for another machine.
    set(cmake "${CMAKE_COMMAND}")
    set(options "")
    if(CMAKE_CROSSCOMPILING)
      set(variables CXX CXXFLAGS LDFLAGS CMAKE_TOOLCHAIN_FILE)
      list(TRANSFORM variables PREPEND --unset=)
      list(PREPEND cmake "${CMAKE_COMMAND}" -E env ${variables})
    else()
      file(
        WRITE "${build}/parent.cmake"
        "set(CMAKE_PREFIX_PATH [==[${CMAKE_PREFIX_PATH}]==] CACHE STRING \"\" FORCE)\n"
      )
      set(options -C "${build}/parent.cmake")
    endif()
    if(CMAKE_MAKE_PROGRAM)
      list(APPEND options "-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}")
    endif()
    string(REPLACE " Multi-Config" "" generator "${CMAKE_GENERATOR}")
    _cudaop_run_for_tool(
      configure ${cmake} ${options} -S "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../.." -B "${build}" -G "${generator}"
      --preset release
    )
  endif()
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  _cudaop_run_for_tool(build "${CMAKE_COMMAND}" --build "${build}" --parallel ${cores})
  _cudaop_run_for_tool(install "${CMAKE_COMMAND}" -E env --unset=DESTDIR "${CMAKE_COMMAND}" --install "${build}" --prefix "${folder}/tool")
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  set(CMAKE_GENERATOR Ninja)
  _cudaop_build_tool("${FOLDER}")
endif()
