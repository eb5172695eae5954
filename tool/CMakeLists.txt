file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cudaop ${sources})
target_link_libraries(cudaop PRIVATE cudaop_front CLI11::CLI11)
set_target_properties(
  cudaop
  PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin>"
    INSTALL_RPATH_USE_LINK_PATH ON
)

# The tool is copied between machines, so where possible it needs nothing but glibc.
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" CUDAOP_HAVE_STATIC_CXX_RUNTIME)
if(CUDAOP_HAVE_STATIC_CXX_RUNTIME AND NOT Boost_USE_SHARED)
  target_link_options(cudaop PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
endif()

install(TARGETS cudaop DESTINATION bin)
