# Writes <cudaop/detail/ops/script.hpp>: the Python with which a library registers its ops in torch.
# The target cudaop_headers has it, and the other public headers.

# The library runs the first, and that the others. Each may import those before it.
set(
  modules
  torch_entry
  abi
  table
  scalars
  calling
  derivative
  torch_internals
  torch_own_ops
  torch_kernels
  torch_batching
  after_import
  torch_sharding
  torch_in_place
  torch_refusal
  torch_gradient
  torch_install
  torch_registry
)
set(scripts "")
foreach(module IN LISTS modules)
  set(file "${CMAKE_CURRENT_LIST_DIR}/python/cudaop/_ops/${module}.py")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  file(READ "${file}" source)
  string(APPEND scripts "  {\"<package>.${module}\", R\"python(${source})python\"},\n")
endforeach()
# Libraries with the same text share the modules.
string(SHA256 digest "${scripts}")
string(SUBSTRING "${digest}" 0 12 digest)
string(REPLACE "<package>" "_cudaop_${digest}" scripts "${scripts}")

set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
configure_file(script.hpp.in "${generated}/cudaop/detail/ops/script.hpp" @ONLY)
install(DIRECTORY "${generated}/cudaop" DESTINATION include)

add_library(cudaop_headers INTERFACE)
target_include_directories(cudaop_headers INTERFACE runtime "${generated}")
target_compile_features(cudaop_headers INTERFACE cxx_std_17)
