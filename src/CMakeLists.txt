# One library a folder. Each links only the layers that it may use.
function(cudaop_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${name}/*.cpp")
  add_library(cudaop_${name} STATIC ${sources})
  target_link_libraries(cudaop_${name} PUBLIC ${ARGN})
endfunction()

cudaop_layer(base Boost::filesystem nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(cudaop_base PUBLIC . runtime)
target_include_directories(cudaop_base SYSTEM PRIVATE "${CUDAOP_XXHASH_INCLUDE_DIR}")
target_compile_definitions(cudaop_base PUBLIC CUDAOP_VERSION="${PROJECT_VERSION}")
list(JOIN CUDAOP_PINNED ":" pinned)
target_compile_definitions(cudaop_base PUBLIC CUDAOP_BUILT_IN_PINS="${pinned}")
target_compile_features(cudaop_base PUBLIC cxx_std_20)

cudaop_layer(arch cudaop_base)
cudaop_layer(trim cudaop_base)
# It reads millions of tokens while a compile waits, and is the one layer that gains from this.
target_compile_options(cudaop_trim PRIVATE $<$<CONFIG:Release>:-O2>)
cudaop_layer(inspect cudaop_arch)
target_link_libraries(cudaop_inspect PRIVATE "${CUDAOP_ZSTD_LIBRARY}" "${CUDAOP_LZ4_LIBRARY}")
target_include_directories(
  cudaop_inspect
  SYSTEM
  PRIVATE "${CUDAOP_ZSTD_INCLUDE_DIR}" "${CUDAOP_LZ4_INCLUDE_DIR}"
)
cudaop_layer(model cudaop_arch)
cudaop_layer(command cudaop_model)
cudaop_layer(discover cudaop_command cudaop_inspect)
cudaop_layer(select cudaop_command)
cudaop_layer(plan cudaop_command)
cudaop_layer(cache cudaop_command cudaop_inspect)
cudaop_layer(run cudaop_discover cudaop_plan cudaop_cache cudaop_trim)
cudaop_layer(check cudaop_run cudaop_select)
cudaop_layer(package cudaop_check)
cudaop_layer(toolchain cudaop_discover cudaop_select cudaop_plan cudaop_cache)
cudaop_layer(engine cudaop_check)
cudaop_layer(op cudaop_engine cudaop_toolchain cudaop_package)
cudaop_layer(front cudaop_op)

include(embed_scripts.cmake)
include(hide_macros.cmake)
add_subdirectory(native)

install(DIRECTORY runtime/cudaop DESTINATION include)
if(NOT SKBUILD)
  install(DIRECTORY python DESTINATION share/cudaop PATTERN __pycache__ EXCLUDE)
endif()
install(DIRECTORY completion DESTINATION share/cudaop)
install(DIRECTORY starter DESTINATION share/cudaop PATTERN __pycache__ EXCLUDE)
