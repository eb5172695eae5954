#pragma once

#include "inspect/elf.hpp"

// How a packaged op finds the libraries that it needs.

namespace cudaop::core {

/// An entry for the run path of a library that will be sealed. It leads to the library's own
/// folder, and is long enough to make room for the entries that sealing writes.
std::string reserved_run_path();

/// The library's $ORIGIN entries, and those that reach the wheels that it needs.
Strings portable_run_path(const DynamicInfo& info, int cuda_major,
                          const std::string& site_packages);

/// The same places, for a library that moves into a folder below its own.
Strings run_path_from_below(const DynamicInfo& info);

/// Writes the run path into the file, and names the libraries that it needs without their folders.
/// `shown` stands for the file in messages.
void write_run_path(const Path& file, const Strings& entries, const Path& shown);

/// The options that keep `auditwheel repair` from bundling the driver, CUDA's libraries or torch's.
Strings auditwheel_options(const Strings& needed);

}  // namespace cudaop::core
