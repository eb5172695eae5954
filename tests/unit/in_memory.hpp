#pragma once

#include <map>

#include "arch/arch_list.hpp"
#include "base/files.hpp"
#include "command/parse_command.hpp"
#include "model/toolchain.hpp"

namespace cudaop::core {

using Files = std::map<std::string, std::string>;

inline ReadFile reader_of(Files files) {
  return [files = std::move(files)](const Path& file) -> std::optional<std::string> {
    const auto found = files.find(file.string());
    return found == files.end() ? std::nullopt : std::optional(found->second);
  };
}

/// A command line as a shell would read it.
inline CommandLine line_of(const std::string& line, const Files& files = {},
                           const Environment& environment = {}) {
  const Strings words = shell_words(line);
  return parse_command_line(tool_named(words.at(0)).value(), words, environment, reader_of(files));
}

inline auto parsed(const std::string& line, const Files& files = {},
                   const Environment& environment = {}) {
  return step_in(line_of(line, files, environment));
}

/// CUDA 13.0 in /cuda, with g++ 12, for sm_80.
inline Toolchain some_toolchain() {
  Toolkit toolkit;
  toolkit.root = "/cuda";
  toolkit.identity = "cuda 13.0";
  toolkit.version = toolkit.header_version = {13, 0};
  toolkit.include_dirs = {"/cuda/include"};
  toolkit.nvcc = Nvcc{"/cuda/bin/nvcc", toolkit.version, {{80}, {90}}, {17, 20}, {"/cuda/include"}};
  toolkit.libraries = {{"cudart_static", "/cuda/lib/libcudart_static.a"},
                       {"cudadevrt", "/cuda/lib/libcudadevrt.a"},
                       {"cublas", "/cuda/lib/libcublas.so.13"}};
  Toolchain toolchain;
  toolchain.cuda = Cuda{toolkit, parse_arch_list("80-real").targets};
  toolchain.host = {"/bin/g++", {}, CompilerFamily::gcc, {12, 2}, "x86_64", {}, "g++ 12"};
  return toolchain;
}

}  // namespace cudaop::core
