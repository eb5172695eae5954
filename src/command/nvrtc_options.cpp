#include "command/tables.hpp"

namespace cudaop::core {

// An option that is not here might read a file, so a compile that has one is not cached.
std::vector<OptionGroup> nvrtc_options() {
  using namespace effect;
  return {
      {"-arch|--gpu-architecture", Takes::value, Meaning::gpu_code},
      {"-std|--std", Takes::value, Meaning::standard},
      {"-I|--include-path", Takes::value, Meaning::include_dir},
      {"-include|--pre-include", Takes::value, Meaning::forced_include},
      {"-D|--define-macro -U|--undefine-macro", Takes::value, Meaning::macro},
      {"-G|--device-debug -lineinfo|--generate-line-info", Takes::nothing, Meaning::plain,
       records_paths},
      {"--no-cache|-no-cache --minimal|-minimal --use_fast_math|-use_fast_math "
       "--extra-device-vectorization|-extra-device-vectorization --restrict|-restrict "
       "-default-device|--device-as-default-execution-space --device-int128|-device-int128 "
       "--device-float128|-device-float128 --no-source-include|-no-source-include "
       "-w|--disable-warnings --display-error-number|-err-no --no-display-error-number|-no-err-no"},
      {"--ftz|-ftz --prec-sqrt|-prec-sqrt --prec-div|-prec-div --fmad|-fmad --dopt|-dopt "
       "--maxrregcount|-maxrregcount --Ofast-compile|-Ofc --split-compile|-split-compile "
       "--jump-table-density|-jtd --modify-stack-limit|-modify-stack-limit "
       "--device-stack-protector|-device-stack-protector --frandom-seed|-frandom-seed "
       "--builtin-move-forward|-builtin-move-forward --version-ident|-dQ "
       "--builtin-initializer-list|-builtin-initializer-list --optimization-info|-opt-info "
       "--diag-error|-diag-error --diag-suppress|-diag-suppress --diag-warn|-diag-warn "
       "--brief-diagnostics|-brief-diag --pch-verbose|-pch-verbose --pch-messages|-pch-messages "
       "--instantiate-templates-in-pch|-instantiate-templates-in-pch -Xptxas|--ptxas-options",
       Takes::value},

      // These leave the code to be linked.
      {"-rdc|--relocatable-device-code", Takes::value, Meaning::plain, links_too},
      {"-dc|--device-c -dw|--device-w -ewp|--extensible-whole-program", Takes::nothing,
       Meaning::plain, links_too},

      // These give nothing that a GPU can run.
      {"-dlto|--dlink-time-opt -gen-opt-lto|--gen-opt-lto -optix-ir|--optix-ir "
       "--fdevice-syntax-only|-fdevice-syntax-only",
       Takes::nothing, Meaning::other_job},

      // These read or write files of their own.
      {"--pch|-pch", Takes::nothing, Meaning::plain, uncacheable},
      {"--create-pch|-create-pch --use-pch|-use-pch --pch-dir|-pch-dir --time|-time "
       "--fdevice-time-trace|-fdevice-time-trace",
       Takes::value, Meaning::plain, uncacheable},

      // hiprtc's.
      {"--offload-arch", Takes::value, Meaning::gpu_code},
      {"-O0 -O1 -O2 -O3 -Os -ffast-math -munsafe-fp-atomics -Wall -Wextra -Werror"},
  };
}

}  // namespace cudaop::core
