#include "select/components.hpp"

#include "model/downloads.hpp"

namespace cudaop::core {
namespace {

struct Component {
  /// How the names of its headers start, and those of its libraries.
  Strings headers;
  Strings libraries;
  /// For `cudaop fetch`.
  std::string name;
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
      {{"nvml."}, {"nvidia-ml", "nvml"}, "nvml", "cuda-nvml-dev"},
      {{"cuda_profiler_api.", "cudaProfiler."}, {}, "profiler", "cuda-profiler-api"},
      {{"nv/target"}, {}, "cccl", "cuda-cccl"},
      {{}, {"cuda", "cuda_driver"}, "driver", "cuda-driver-dev"},
  };
  return known;
}

std::string install_component(const Component& component, bool is_archive, const Toolkit& toolkit) {
  if (toolkit.version.major < 12) return "install the toolkit's component " + component.name;
  if (!is_archive) return fetch_command(component_download(component.name, toolkit.version));

  const std::string version = major_minor(toolkit.version);
  const std::string package = replace_all(component.conda, "-dev", "-static");
  const std::string from = " -c conda-forge cuda-version=" + version + " ";
  if (toolkit.layout == Layout::conda)
    return "conda install -y -p " + shell_quote(toolkit.root.string()) + from + package;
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

std::optional<MissingComponent> missing_component(const std::string& messages,
                                                  const Toolkit& toolkit) {
  for (const auto line : pieces(messages, "\r\n")) {
    const std::string header = name_after(line, {"fatal error: "});
    // CMake gives a target that it lacks a line of its own.
    const std::string library =
        starts_with(trim(line), "CUDA::")
            ? name_after(line, {"CUDA::"})
            : name_after(line, {"cannot find -l", "unable to find library -l"});
    for (const auto& component : components()) {
      const auto begins = [](const std::string& name, const Strings& starts) {
        return std::ranges::any_of(starts, [&](const std::string& start) {
          return start == "cuda" ? name == start : starts_with(name, start);
        });
      };
      const bool linked = begins(library, component.libraries);
      if (!linked && !begins(header, component.headers)) continue;
      return MissingComponent{linked ? "lib" + library : header,
                              install_component(component, ends_with(library, "_static"), toolkit)};
    }
  }
  return std::nullopt;
}

std::optional<std::string> package_of_component(const std::string& name) {
  const auto found = std::ranges::find(components(), name, &Component::name);
  return found == components().end() ? std::nullopt : std::optional(found->conda);
}

}  // namespace cudaop::core
