#include "command/tables.hpp"

namespace cudaop::core {

// NVRTC reads no file but headers and writes none, so its other options can pass as unknown.
std::vector<OptionGroup> nvrtc_options() {
  using namespace effect;
  return {
      {"-arch|--gpu-architecture", Takes::value, Meaning::gpu_code},
      {"--offload-arch", Takes::value, Meaning::gpu_code},  // hiprtc's.
      {"-std|--std", Takes::value, Meaning::standard},
      {"-I|--include-path", Takes::value, Meaning::include_dir},
      {"-include|--pre-include", Takes::value, Meaning::forced_include},
      {"-D|--define-macro -U|--undefine-macro", Takes::value, Meaning::macro},
      {"-G|--device-debug -lineinfo|--generate-line-info", Takes::nothing, Meaning::plain,
       records_paths},
      {"--no-cache|-no-cache --minimal|-minimal"},
  };
}

}  // namespace cudaop::core
