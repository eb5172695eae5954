// A libFuzzer target for the ELF and fatbin readers. docs/architecture.md has the command.
#include "../read_library.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  cudaop::core::read_library({data, size});
  return 0;
}
