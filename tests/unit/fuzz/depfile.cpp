// The parsers of depfiles, and the way back from the depfiles that CudaOp writes.
#include "command/depfile.hpp"

#include <cstdlib>

using namespace cudaop::core;

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string text(data, size);
  parse_depfile(text);
  parse_nvcc_depfile(text);
  with_prerequisite(text, "mark");

  Paths files;
  for (const auto& name : split(text, "\r\n")) {
    // Make has no way to write such a name.
    if (name.back() != '\\') files.emplace_back(name);
  }
  const std::string depfile = format_depfile("op.o", files);
  if (to_strings(parse_depfile(depfile)) != to_strings(files)) std::abort();
  files.emplace_back("mark");
  if (to_strings(parse_depfile(with_prerequisite(depfile, "mark"))) != to_strings(files))
    std::abort();
  return 0;
}
