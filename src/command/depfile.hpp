#pragma once

#include "base/path.hpp"
#include "command/option.hpp"

namespace cudaop::core {

/// The prerequisites in a depfile of gcc or clang, with one rule whose target has no colon.
Paths parse_depfile(std::string_view text);

/// The same for nvcc, which writes one file a line and escapes nothing but spaces.
Paths parse_nvcc_depfile(std::string_view text);

/// Either, by the compiler that wrote it.
inline Paths parse_depfile_of(Tool compiler, std::string_view text) {
  return compiler == Tool::nvcc ? parse_nvcc_depfile(text) : parse_depfile(text);
}

/// The depfile as nvcc writes it, from files of which the source is the first.
std::string format_nvcc_depfile(const std::string& target, const Strings& files,
                                bool with_empty_rules);

/// The existing files that a linker named in the output of --trace.
Paths parse_link_trace(std::string_view text);

/// The files in a linker's --dependency-file. Some linkers escape names, and some only end lines.
Paths parse_link_depfile(std::string_view text);

/// The depfile with one more file in its first rule. Make goes on if that file is gone.
std::string with_prerequisite(std::string depfile, const Path& file);

std::string escape_for_make(const std::string& path);

/// A rule that Make, Ninja and CMake read. `targets` are in Make's own spelling.
std::string format_rule(const std::string& targets, const Paths& prerequisites);

inline std::string format_depfile(const std::string& target, const Paths& prerequisites) {
  return format_rule(escape_for_make(target), prerequisites);
}

}  // namespace cudaop::core
