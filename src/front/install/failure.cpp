#include "front/install/failure.hpp"

namespace cudaop::core {
namespace {

bool is_compilers_error(std::string_view line) {
  return std::ranges::any_of(
      Strings{": error: ", ": error #", "fatal error: ", "; error   :", "nvcc fatal", "nvcc error",
              "ptxas fatal", "ptxas error", "undefined reference to", "ld: cannot find"},
      [&](const std::string& sign) { return contains(line, sign); });
}

bool is_exception(std::string_view line) {
  const std::string_view name = line.substr(0, line.find(':'));
  return starts_with(line, "error: ") ||
         (!contains(name, " ") && (ends_with(name, "Error") || ends_with(name, "Exception")));
}

}  // namespace

std::string first_error_in(std::string_view output) {
  const auto lines = pieces(output, "\r\n");
  if (const auto found = std::ranges::find_if(lines, is_compilers_error); found != lines.end())
    return std::string(trim(*found));
  for (std::size_t i = 0; i + 1 < lines.size(); ++i) {
    if (starts_with(lines[i], "CMake Error"))
      return std::string(lines[i]) + " " + std::string(trim(lines[i + 1]));
  }
  const auto last = std::find_if(lines.rbegin(), lines.rend(), is_exception);
  if (last != lines.rend()) return std::string(*last);
  return lines.empty() ? "" : std::string(trim(lines.back()));
}

Error build_failure(const std::string& label, const std::string& first_error, std::string cause,
                    const Path& log) {
  if (cause.empty() && contains(first_error, "No module named 'torch'")) {
    cause = "the package needs torch, which is not installed\nfix: pip install torch";
  } else if (cause.empty() && contains(first_error, "No module named '")) {
    const std::string module(*line_after(first_error, "No module named "));
    cause =
        "the package's build needs a module that it does not declare\nfix: install the package "
        "that has " +
        module;
  } else if (cause.empty()) {
    cause =
        "none that CudaOp knows\nfix: see which torch and CUDA the package is for, or look for a "
        "newer release of it";
  }
  return error_from_text(
      Failure::compile, label +
                            " did not build, and nothing was installed. The whole output is in " +
                            log.string() + "\n" + first_error.substr(0, 500) + "\ncause: " + cause);
}

}  // namespace cudaop::core
