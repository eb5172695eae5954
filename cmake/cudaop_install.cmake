#[=[
```cmake
cudaop_install(TARGETS <op>... [DESTINATION <dir>] [VARIANT <name>] [WITH_SOURCES]
    [EXPORT <package>] [SITE_PACKAGES <dir>] [COMPONENT <name>])
```

Installs packaged ops: each with its manifest, and with a run path of `$ORIGIN` entries. The long
run path that `cmake --install` prints is a placeholder. `PUBLIC_HEADER` files go into `include`,
and CPack works as usual.

| keyword | meaning |
|---|---|
| `DESTINATION <dir>` | below the install prefix; the default is `lib` |
| `VARIANT <name>` | a subdirectory, for one of several builds |
| `WITH_SOURCES` | put the sources into the manifest |
| `EXPORT <package>` | add the op to a CMake package, whose users need no CudaOp and no nvcc |
| `SITE_PACKAGES <dir>` | where the wheels of torch and NVIDIA are, from the prefix; the default is the prefix |
| `COMPONENT <name>` | as in `install()` |
]=]
function(cudaop_install)
  set(
    single
    DESTINATION
    VARIANT
    EXPORT
    SITE_PACKAGES
    COMPONENT
  )
  cmake_parse_arguments(PARSE_ARGV 0 arg WITH_SOURCES "${single}" TARGETS)
  _cudaop_check_keywords("cudaop_install()" "${single}" "TARGETS;WITH_SOURCES" "${ARGN}")
  if(NOT arg_TARGETS)
    _cudaop_fail("cudaop_install(): TARGETS is missing" "list the ops after TARGETS")
  endif()
  if(NOT DEFINED arg_DESTINATION)
    set(arg_DESTINATION lib)
  endif()
  if(arg_VARIANT MATCHES "/")
    _cudaop_fail("cudaop_install(): VARIANT cannot be '${arg_VARIANT}'" "give the name of one folder")
  endif()
  set(folder "${arg_DESTINATION}")
  cmake_path(APPEND folder ${arg_VARIANT})
  set(component "")
  if(DEFINED arg_COMPONENT)
    set(component COMPONENT "${arg_COMPONENT}")
  endif()
  set(export "")
  if(DEFINED arg_EXPORT)
    set(export EXPORT "${arg_EXPORT}")
  endif()

  foreach(op IN LISTS arg_TARGETS)
    if(TARGET ${op})
      get_property(is_op TARGET ${op} PROPERTY CUDAOP_QUESTION SET)
    endif()
    if(NOT TARGET ${op} OR NOT is_op)
      _cudaop_fail("cudaop_install(): '${op}' is not an op" "name targets that add_cuda_op() has added")
    endif()
    _cudaop_read_constants()
    set_property(TARGET ${op} APPEND PROPERTY BUILD_RPATH "${CudaOp_RESERVED_RUN_PATH}")
    set_property(TARGET ${op} APPEND PROPERTY INSTALL_RPATH "${CudaOp_RESERVED_RUN_PATH}")
    # A refusal must come before CMake replaces the library that is there.
    _cudaop_install_seal(${op} --trial)
    install(
      TARGETS ${op} ${export}
      LIBRARY DESTINATION "${folder}"
      ${component}
      PUBLIC_HEADER DESTINATION include
      ${component}
    )
    _cudaop_install_seal(${op} "")
  endforeach()
  get_property(exported GLOBAL PROPERTY CUDAOP_EXPORTED_${arg_EXPORT})
  if(export AND NOT exported)
    install(
      EXPORT ${arg_EXPORT}
      FILE ${arg_EXPORT}Config.cmake
      NAMESPACE ${arg_EXPORT}::
      DESTINATION lib/cmake/${arg_EXPORT}
      ${component}
    )
    set_property(GLOBAL PROPERTY CUDAOP_EXPORTED_${arg_EXPORT} TRUE)
  endif()
endfunction()

# Has the tool rewrite the installed library's run path and write its manifest. Uses the variables of
# cudaop_install().
function(_cudaop_install_seal op trial)
  # In a wheel, the install prefix is site-packages.
  set(packages "${arg_SITE_PACKAGES}")
  cmake_path(ABSOLUTE_PATH packages BASE_DIRECTORY /prefix NORMALIZE OUTPUT_VARIABLE packages)
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY /prefix NORMALIZE OUTPUT_VARIABLE start)
  file(RELATIVE_PATH way "${start}" "${packages}")
  string(REGEX REPLACE "/$" "" way "${way}")
  set(options "[==[--site-packages=${way}]==]")
  if(way STREQUAL "")
    set(options --site-packages=.)
  endif()
  if(arg_WITH_SOURCES)
    string(APPEND options " --with-sources")
  endif()
  if(NOT "${arg_VARIANT}" STREQUAL "")
    string(APPEND options " --variant")
  endif()
  get_target_property(tool CudaOp::cudaop IMPORTED_LOCATION)
  install(
    CODE
      "block()
        set(library [==[${folder}/$<TARGET_FILE_NAME:${op}>]==])
        if(NOT IS_ABSOLUTE \"\${library}\")
          set(library \"\${CMAKE_INSTALL_PREFIX}/\${library}\")
        endif()
        execute_process(
          COMMAND [==[${tool}]==] seal ${trial} ${options} \"--library=\$ENV{DESTDIR}\${library}\"
            [==[--built=$<TARGET_FILE:${op}>]==] [==[--op=$<TARGET_PROPERTY:${op},CUDAOP_FILE>]==]
            [==[--name=${op}]==] [==[--configuration=$<CONFIG>]==]
          COMMAND_ERROR_IS_FATAL ANY
        )
        if(\"${trial}\" STREQUAL \"\")
          message(STATUS \"Installing: \$ENV{DESTDIR}\${library}.cudaop.json\")
          set(CMAKE_INSTALL_MANIFEST_FILES \${CMAKE_INSTALL_MANIFEST_FILES} \"\${library}.cudaop.json\" PARENT_SCOPE)
        endif()
      endblock()"
    ${component}
  )
endfunction()
