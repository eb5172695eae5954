// The readers of ELF files, fatbins and cubins.
#include "../read_library.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  cudaop::core::read_library({data, size});
  return 0;
}
