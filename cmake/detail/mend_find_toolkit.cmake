# Two releases of FindCUDAToolkit use targets that they have not found, and fail: CMake 3.25.1, which
# is Debian 12's, on toolkits that no longer have nvToolsExt, and 3.25.0 also on NVIDIA's wheels.
# Where the module sees that such a library is missing, it gets an empty target.

include_guard(GLOBAL)

function(_cudaop_supply_missing_library variable access value file)
  string(REGEX REPLACE "^CUDA_(.*)_LIBRARY$" "CUDA::\\1" target "${variable}")
  if(target STREQUAL "CUDA::nvToolsExt" AND CMAKE_MINIMUM_REQUIRED_VERSION VERSION_LESS 3.25)
    return()
  endif()
  if(
    file MATCHES "/FindCUDAToolkit\\.cmake$"
    AND value MATCHES "NOTFOUND$"
    AND NOT TARGET ${target}
  )
    add_library(${target} INTERFACE IMPORTED)
  endif()
endfunction()

if(CMAKE_VERSION VERSION_LESS 3.25.2)
  variable_watch(CUDA_nvToolsExt_LIBRARY _cudaop_supply_missing_library)
endif()
if(CMAKE_VERSION VERSION_LESS 3.25.1)
  variable_watch(CUDA_nvptxcompiler_static_LIBRARY _cudaop_supply_missing_library)
endif()
