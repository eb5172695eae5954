cmake_minimum_required(VERSION 3.25...4.1)
project(
  CudaOp
  VERSION 0.2.0
  DESCRIPTION "Builds CUDA op libraries on whatever machine its user has"
  LANGUAGES NONE
)

# The parent project needs the tool while it configures, long before any of its targets is built.
if(NOT PROJECT_IS_TOP_LEVEL)
  include(cmake/detail/subproject.cmake)
  return()
endif()

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
enable_language(CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
option(CUDAOP_BUILD_TESTS "Build the tests, which need GoogleTest and pytest" OFF)

set(
  CUDAOP_PINNED
  ""
  CACHE STRING
  "Fixed locations of libraries, as driver=DIR;nvml=FILE;nvrtc=FILE"
)

include(cmake/detail/dependencies.cmake)
add_subdirectory(src)
add_subdirectory(tool)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(
  CudaOpConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion
  ARCH_INDEPENDENT
)
install(FILES "${PROJECT_BINARY_DIR}/CudaOpConfigVersion.cmake" DESTINATION share/cmake/CudaOp)
install(
  DIRECTORY cmake/
  DESTINATION share/cmake/CudaOp
  REGEX "/(build_tool|dependencies|subproject)\\.cmake$|/wheel$" EXCLUDE
)
if(SKBUILD)
  install(
    FILES cmake/wheel/CudaOpConfig.cmake "${PROJECT_BINARY_DIR}/CudaOpConfigVersion.cmake"
    DESTINATION "${SKBUILD_DATA_DIR}/share/cmake/CudaOp"
  )
endif()

if(CUDAOP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
