# CudaOp under add_subdirectory() or FetchContent: builds the tool for this machine while the parent
# configures, installs it into the build folder, and loads that package.

include("${CMAKE_CURRENT_LIST_DIR}/build_tool.cmake")

if(CUDAOP_EXECUTABLE OR NOT "$ENV{CUDAOP_EXECUTABLE}" STREQUAL "")
  set(package "${PROJECT_SOURCE_DIR}/cmake")
else()
  _cudaop_build_tool("${CMAKE_CURRENT_BINARY_DIR}")
  set(package "${CMAKE_CURRENT_BINARY_DIR}/tool/share/cmake/CudaOp")
endif()
include("${package}/CudaOpConfig.cmake")

# A later find_package(CudaOp) finds this copy.
include(CMakePackageConfigHelpers)
file(
  WRITE "${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/cudaop-config.cmake"
  "include([==[${package}/CudaOpConfig.cmake]==])\n"
)
write_basic_package_version_file(
  "${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/cudaop-config-version.cmake"
  COMPATIBILITY AnyNewerVersion
  ARCH_INDEPENDENT
)
