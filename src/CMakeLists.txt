# One library a folder. Each links only the layers that it may use.
function(cudaop_layer name)
  file(GLOB sources CONFIGURE_DEPENDS "${name}/*.cpp")
  add_library(cudaop_${name} STATIC ${sources})
  target_link_libraries(cudaop_${name} PUBLIC ${ARGN})
endfunction()

cudaop_layer(base Boost::filesystem nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(cudaop_base PUBLIC . runtime)
target_include_directories(cudaop_base SYSTEM PRIVATE "${CUDAOP_XXHASH_INCLUDE_DIR}")
target_compile_definitions(cudaop_base PUBLIC CUDAOP_VERSION="${PROJECT_VERSION}")
list(JOIN CUDAOP_PINNED ":" pinned)
target_compile_definitions(cudaop_base PUBLIC CUDAOP_BUILT_IN_PINS="${pinned}")
target_compile_features(cudaop_base PUBLIC cxx_std_17)

cudaop_layer(arch cudaop_base)
cudaop_layer(inspect cudaop_arch)
cudaop_layer(model cudaop_arch)
cudaop_layer(discover cudaop_model cudaop_inspect)
cudaop_layer(select cudaop_model)
cudaop_layer(plan cudaop_select)
cudaop_layer(cache cudaop_base)
cudaop_layer(build cudaop_discover cudaop_plan cudaop_cache)

cudaop_layer(package cudaop_build)

install(DIRECTORY runtime/cudaop DESTINATION include)
install(DIRECTORY starter DESTINATION share/cudaop PATTERN __pycache__ EXCLUDE)
