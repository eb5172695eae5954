#pragma once

#include <functional>

#include "inspect/fatbin.hpp"

namespace cudaop::core {

/// Visits the PTX or the cubins in a library, an object, a cubin, or an image of `cudaop kernel`.
/// Throws if one is compressed and the system lacks the library for that.
void for_each_image(const ElfFile& file, Code code,
                    const std::function<void(const DeviceImage&)>& visit);

/// Nothing unless the file is PTX, as the image of a kernel is that has no machine code.
std::optional<DeviceImage> bare_ptx(const Path& file);

/// Nothing unless the file is itself a cubin.
std::optional<Arch> arch_of_cubin(const ElfFile& file);

}  // namespace cudaop::core
