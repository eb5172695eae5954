#include "select/components.hpp"

namespace cudaop::core {
namespace {

struct Component {
  /// How the names of its headers start, and those of its libraries.
  Strings headers;
  Strings libraries;
  /// The extra of NVIDIA's wheel "cuda-toolkit"; empty if it has none.
  std::string extra;
  std::string conda;
};

const std::vector<Component>& components() {
  static const std::vector<Component> known = {
      {{"cublas"}, {"cublas"}, "cublas", "libcublas-dev"},
      {{"cusparse.", "cusparse_v2."}, {"cusparse"}, "cusparse", "libcusparse-dev"},
      {{"cusolver"}, {"cusolver"}, "cusolver", "libcusolver-dev"},
      {{"curand"}, {"curand"}, "curand", "libcurand-dev"},
      {{"cufft"}, {"cufft"}, "cufft", "libcufft-dev"},
      {{"cufile"}, {"cufile"}, "cufile", "libcufile-dev"},
      {{"npp"}, {"npp"}, "npp", "libnpp-dev"},
      {{"nvjpeg"}, {"nvjpeg"}, "nvjpeg", "libnvjpeg-dev"},
      {{"nvJitLink"}, {"nvJitLink"}, "nvjitlink", "libnvjitlink-dev"},
      {{"nvrtc"}, {"nvrtc"}, "nvrtc", "cuda-nvrtc-dev"},
      {{"cupti"}, {"cupti"}, "cupti", "cuda-cupti-dev"},
      {{"nvtx3/"}, {}, "nvtx", "cuda-nvtx-dev"},
      {{"nvml."}, {}, "nvml", "cuda-nvml-dev"},
      {{"cuda_profiler_api.", "cudaProfiler."}, {}, "profiler", "cuda-profiler-api"},
      {{"nv/target"}, {}, "cccl", "cuda-cccl"},
      {{}, {"nvidia-ml"}, "", "cuda-nvml-dev"},
      {{}, {"cuda"}, "", "cuda-driver-dev"},
  };
  return known;
}

std::string install_component(const Component& component, bool is_archive, const Toolkit& toolkit,
                              const std::string& pip) {
  const std::string version = major_minor(toolkit.version);
  const std::string package =
      is_archive ? replace_all(component.conda, "-dev", "-static") : component.conda;
  const std::string from = " -c conda-forge cuda-version=" + version + " ";
  if (toolkit.layout == Layout::conda)
    return "conda install -y -p " + shell_quote(toolkit.root.string()) + from + package;
  if (toolkit.layout == Layout::wheels && !component.extra.empty() && !is_archive)
    return pip + " \"cuda-toolkit[" + component.extra + "]==" + version + ".*\"";
  return "conda create -y -p ~/cuda-" + version + from + "cuda-nvcc cuda-cudart-dev " + package +
         " && export CUDAOP_CUDA_ROOT=~/cuda-" + version;
}

/// The name in "fatal error: x.h: No such file", "'x.h' file not found" or "cannot find -lx".
std::string name_after(std::string_view line, const Strings& markers) {
  for (const auto& marker : markers) {
    const auto words = pieces(line_after(line, marker).value_or(""), ":' ");
    if (!words.empty()) return std::string(words[0]);
  }
  return {};
}

}  // namespace

std::optional<std::string> missing_component(const std::string& messages, const Toolkit& toolkit,
                                             const std::string& pip) {
  for (const auto line : pieces(messages, "\r\n")) {
    const std::string header = name_after(line, {"fatal error: "});
    const std::string library = name_after(line, {"cannot find -l", "unable to find library -l"});
    for (const auto& component : components()) {
      const auto begins = [](const std::string& name, const Strings& starts) {
        return std::ranges::any_of(starts, [&](const std::string& start) {
          return start == "cuda" ? name == start : starts_with(name, start);
        });
      };
      const bool linked = begins(library, component.libraries);
      if (!linked && !begins(header, component.headers)) continue;
      return "the toolkit lacks " + (linked ? "lib" + library : header) +
             "\nfix: " + install_component(component, ends_with(library, "_static"), toolkit, pip);
    }
  }
  return std::nullopt;
}

}  // namespace cudaop::core
