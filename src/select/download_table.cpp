#include "select/download_table.hpp"

#include "base/error.hpp"
#include "select/components.hpp"

namespace cudaop::core {
namespace {

/// A version that is all of the text, as "13.2".
std::optional<Version> release_in(std::string_view text) {
  const Version version = version_in(text);
  return major_minor(version) == text ? std::optional(version) : std::nullopt;
}

/// That release, or the nearest before it if conda-forge is behind.
std::string cuda_up_to(const Version& cuda) {
  if (cuda.major < 12) {
    throw Error(Failure::input, "CUDA " + major_minor(cuda) + " cannot be downloaded",
                "use CUDA 12.0 or later, or install it with NVIDIA's installer");
  }
  return "cuda-version>=" + std::to_string(cuda.major) + ",<=" + major_minor(cuda);
}

Download compiler(const std::string& cpu) {
  const std::string platform = cpu == "x86_64" ? "linux-64" : "linux-" + cpu;
  const std::string gcc = std::to_string(downloaded_gcc);
  // manylinux_2_28 allows the libstdc++ of gcc 7, so that one is linked against.
  return {compiler_folder,
          "g++ " + gcc + " with the glibc 2.28 sysroot",
          {{{"gxx_impl_" + platform + "=" + gcc, "sysroot_" + platform + "=2.28"}},
           {.packages = {"libstdcxx-ng=7.3", "libgcc-ng=7.3"},
            .with_dependencies = false,
            .subfolder = "runtime"}},
          {"ar", "as", "ld", "nm", "objcopy", "objdump", "ranlib", "readelf", "strip"}};
}

std::optional<Download> python_headers(const std::string& name) {
  const bool is_free_threaded = ends_with(name, "t");
  const std::string text(line_after(name, python_prefix).value_or(""));
  const auto version = release_in(text.substr(0, text.size() - (is_free_threaded ? 1 : 0)));
  if (!version) return std::nullopt;
  const std::string release = major_minor(*version);
  const std::string abi = "python_abi " + release + ".* *_cp" + replace_all(text, ".", "");
  return Download{name,
                  "the headers of Python " + text,
                  {{.packages = {"python=" + release, abi}, .with_dependencies = false}}};
}

}  // namespace

Download download_named(const std::string& name, const std::string& cpu) {
  if (name == compiler_download) return compiler(cpu);
  if (name == "ninja") return {name, "Ninja", {{{"ninja"}}}, {"ninja"}};
  // CMake 4 refuses the many projects that ask for a version before 3.5.
  if (name == "cmake") return {name, "CMake", {{{"cmake<4"}}}, {"cmake", "cpack", "ctest"}};
  if (const auto headers = python_headers(name)) return *headers;
  if (const auto python = release_in(line_after(name, "python-").value_or("")))
    return {name, "Python " + major_minor(*python), {{{"python=" + major_minor(*python)}}}};

  const auto cuda = release_in(name.substr(name.rfind('-') + 1));
  if (cuda && name == toolkit_download(*cuda)) {
    return {name,
            "nvcc of CUDA " + major_minor(*cuda),
            {{{cuda_up_to(*cuda), "cuda-nvcc-impl", "cuda-cudart-dev", "cuda-cccl"}}}};
  }
  const std::string component = name.substr(0, name.find(component_infix));
  const auto package = package_of_component(component);
  if (cuda && package && name == component_download(component, *cuda))
    return {name, *package + " of CUDA " + major_minor(*cuda), {{{cuda_up_to(*cuda), *package}}}};

  throw Error(Failure::input, quote(name) + " is nothing that can be downloaded",
              "name nothing, to get all that is lacking, or one such as: cuda-12.8, g++, "
              "curand-for-12.8, python-3.12, python-headers-3.12, ninja, cmake");
}

}  // namespace cudaop::core
