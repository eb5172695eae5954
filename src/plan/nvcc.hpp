#pragma once

#include "command/command.hpp"
#include "model/toolchain.hpp"

// What every run of nvcc for an op shares.

namespace cudaop::core {

/// The op's CUDA options between NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS.
Options user_cuda_options(const Recipe& recipe, const Cuda& cuda);

/// What nvcc must be told of the toolchain beyond `given`: its host compiler and its cross target.
Options missing_toolchain_options(const Toolchain& toolchain, const Options& given);

/// The same, together with a -ccbin that is taken out of `user`.
Options host_compiler_options(const Toolchain& toolchain, Options& user);

Options target_options(const Targets& targets);

/// nvcc refuses -dlto beside -gencode and -code, and wants "lto_90" for "sm_90" in the compile, but
/// the reverse in the device link.
void ask_for_lto_code(Options& options);
void link_lto_code(Options& options);

/// `wanted`, or with a warning the newest that this nvcc has.
int cuda_standard(int wanted, const Cuda& cuda, Strings& warnings);

/// In NVIDIA's wheels, nvcc may look for it in a folder that is not there, or find torch's, which
/// may be too new.
Options folder_of_device_runtime(const Cuda& cuda);

/// The contents of the tools are added by those who may read files.
Strings identity_of(const Toolchain& toolchain, Tool tool);

}  // namespace cudaop::core
