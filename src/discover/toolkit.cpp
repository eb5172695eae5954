#include "discover/toolkit.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "discover/nvcc.hpp"

namespace cudaop::core {
namespace {

/// Folders that may hold a toolkit's files, the likelier first.
struct Folders {
  Paths include;
  Paths library;
};

void add_existing(Paths& list, const Path& folder) {
  if (is_folder(folder)) add_once(list, real_path(folder));
}

bool is_cuda13_wheels(const std::string& name) {
  return starts_with(name, "cu") && parse_integer(name.substr(2));
}

bool is_wheel_folder(const Path& root) {
  const std::string name = name_of(root);
  return name_of(root.parent_path()) == "nvidia" &&
         (is_cuda13_wheels(name) || starts_with(name, "cuda_"));
}

/// Adds the folders of one prefix. Returns the cross target that it has, if any.
std::string add_prefix(Folders& folders, const Path& prefix, const CrossTargets& cross) {
  const std::string cpu = native_cpu();
  const Strings native =
      cpu == "aarch64" ? Strings{"sbsa-linux", "aarch64-linux"} : Strings{cpu + "-linux"};
  for (const auto& target : cross.empty() ? native : cross) {
    if (!is_folder(prefix / "targets" / target)) continue;
    add_existing(folders.include, prefix / "targets" / target / "include");
    add_existing(folders.library, prefix / "targets" / target / "lib");
    // A conda prefix's own folders hold all its other packages, which are not ours to add.
    if (!cross.empty() || is_folder(prefix / "conda-meta")) return cross.empty() ? "" : target;
    break;
  }
  if (!cross.empty()) return {};
  add_existing(folders.include, prefix / "include");
  for (const auto& name :
       Strings{"lib/" + cpu + "-linux-gnu", "lib64", "lib", "extras/CUPTI/lib64"}) {
    add_existing(folders.library, prefix / name);
  }
  return {};
}

/// The prefixes that the layout at `root` spreads its parts over, with that layout.
std::pair<Paths, Layout> prefixes_of(const Path& root) {
  Paths prefixes = {root};
  if (is_wheel_folder(root)) {
    // CUDA 13 has one folder for all but the libraries with versions of their own; 12 has one each.
    for (const auto& name : list_folder(root.parent_path())) {
      if (has_own_wheel(name) || (!is_cuda13_wheels(name) && !is_cuda13_wheels(name_of(root)))) {
        add_once(prefixes, root.parent_path() / name);
      }
    }
    return {prefixes, Layout::wheels};
  }
  if (is_folder(root / "conda-meta")) return {prefixes, Layout::conda};
  if (name_of(root) == "nvidia-cuda-toolkit") {  // Debian's, in <prefix>/lib.
    return {{root.parent_path().parent_path()}, Layout::distribution};
  }
  if (name_of(root) == "usr") return {prefixes, Layout::distribution};
  const Path math = root.parent_path().parent_path() / "math_libs" / root.filename();
  if (name_of(root.parent_path()) == "cuda" && is_folder(math))
    return {{root, math}, Layout::hpc_sdk};
  return {prefixes, Layout::installer};
}

void add_libraries(Libraries& libraries, const Path& folder) {
  Libraries here;
  for (const auto& file : list_folder(folder)) {
    if (!starts_with(file, "libcu") && !starts_with(file, "libn")) continue;
    const std::string name = file.substr(3, file.find('.') - 3);
    const std::string ending = file.substr(3 + name.size());
    if (ending == ".a" && (name == "cudart_static" || name == "cudadevrt"))
      here[name] = folder / file;
    // In sorted order the soname follows the bare ".so", which wheels lack, and precedes the full
    // version.
    const bool better = !here.contains(name) || ends_with(here[name].string(), ".so");
    if (starts_with(ending, ".so") && is_toolkit_library(name) && better &&
        is_file(folder / file)) {
      here[name] = folder / file;
    }
  }
  if (is_file(folder / "stubs/libcuda.so")) here["driver"] = folder / "stubs/libcuda.so";
  if (is_file(folder / "stubs/libnvidia-ml.so")) here["nvml"] = folder / "stubs/libnvidia-ml.so";
  libraries.merge(here);
}

std::optional<Path> find_header(const Toolkit& toolkit, const std::string& name) {
  for (const auto& folder : toolkit.include_dirs) {
    if (is_file(folder / name)) return folder / name;
  }
  return std::nullopt;
}

Version version_in_header(const Path& header) {
  const std::string text = read_file(header, 32768).value_or("");
  const auto number = parse_integer(trim(line_after(text, "#define CUDART_VERSION").value_or("")));
  return number && *number > 0 && *number < 1'000'000 ? cuda_version(static_cast<int>(*number))
                                                      : Version{};
}

void read_wheel_versions(Toolkit& toolkit) {
  for (const auto& entry : list_folder(toolkit.root.parent_path().parent_path())) {
    for (const std::string package : {"nvidia_cuda_nvcc", "nvidia_nvvm", "nvidia_cuda_crt"}) {
      if (!starts_with(entry, package + "-") || !ends_with(entry, ".dist-info")) continue;
      if (const auto version = parse_version(entry.substr(package.size() + 1))) {
        toolkit.wheels[replace_all(package, "_", "-")] = *version;
      }
    }
  }
}

Toolkit assemble(const Path& root, const std::optional<Nvcc>& nvcc, const Paths& components,
                 const CrossTargets& cross) {
  Toolkit toolkit;
  toolkit.root = root;
  toolkit.nvcc = nvcc;
  Paths prefixes;
  std::tie(prefixes, toolkit.layout) = prefixes_of(root);
  if (toolkit.layout == Layout::distribution) toolkit.root = prefixes.front();
  if (components.size() > 1) toolkit.layout = Layout::components;
  append(prefixes, components);

  Folders folders;
  if (nvcc && cross.empty()) {
    for (const auto& folder : nvcc->include_dirs) add_existing(folders.include, folder);
    for (const auto& folder : nvcc->library_dirs) {
      if (name_of(folder) != "stubs") add_existing(folders.library, folder);
    }
  } else if (nvcc) {
    toolkit.nvcc->include_dirs.clear();  // They are the native target's.
  }
  for (const auto& prefix : prefixes) {
    const std::string target = add_prefix(folders, prefix, cross);
    if (toolkit.cross_target.empty()) toolkit.cross_target = target;
  }
  toolkit.include_dirs = folders.include;
  for (const auto& folder : folders.include) add_existing(toolkit.include_dirs, folder / "cccl");
  for (const auto& folder : folders.library) add_libraries(toolkit.libraries, folder);

  const auto runtime_header = find_header(toolkit, "cuda_runtime_api.h");
  const auto host_config = find_header(toolkit, "crt/host_config.h");
  if (runtime_header) toolkit.header_version = version_in_header(*runtime_header);
  if (host_config) read_compiler_bounds(read_file(*host_config, 1 << 20).value_or(""), toolkit);
  toolkit.has_crt = host_config.has_value();
  toolkit.has_cccl = find_header(toolkit, "nv/target").has_value();
  toolkit.version = nvcc ? nvcc->version : toolkit.header_version;
  if (nvcc && toolkit.layout == Layout::wheels) read_wheel_versions(toolkit);

  Strings identity = {to_string(toolkit.version), to_string(toolkit.header_version),
                      toolkit.cross_target};
  append(identity, to_strings(toolkit.include_dirs));
  if (nvcc) {
    Paths parts = parts_of(*nvcc);
    parts.push_back(host_config.value_or(""));
    for (const auto& part : parts) append(identity, {part.string(), size_and_time(part)});
  }
  toolkit.identity = hash_list(identity);
  return toolkit;
}

/// Where the root really is, given a folder that people mistake for it.
Path intended_root(const Path& folder) {
  if (name_of(folder) == "bin" && is_program(folder / "nvcc")) return folder.parent_path();
  if (name_of(folder.parent_path()) == "targets") return folder.parent_path().parent_path();
  if (is_program(folder / "bin/nvcc") || is_folder(folder / "include")) return folder;
  // The HPC SDK's "cuda" folder holds versions; "nvidia" in site-packages holds wheels.
  const std::string name = name_of(folder);
  for (const auto& inner :
       entries_newest_first(name == "nvidia" || name == "cuda" ? folder : folder / "cuda")) {
    if (is_program(inner / "bin/nvcc")) return inner;
  }
  return is_folder(folder / "cuda_runtime") ? folder / "cuda_runtime" : folder;
}

}  // namespace

Paths parts_of(const Nvcc& nvcc) {
  const Path bin = nvcc.path.parent_path();
  return {nvcc.path,
          bin / "nvcc.profile",
          bin / "ptxas",
          bin / "cudafe++",
          bin / "fatbinary",
          bin / "nvlink",
          bin / "../nvvm/bin/cicc",
          bin / "../nvvm/libdevice/libdevice.10.bc"};
}

bool is_toolkit_library(const std::string& name) {
  static const Strings names = {"cudart",    "cublas",   "cublasLt",   "cufft",     "cufftw",
                                "curand",    "cusolver", "cusolverMg", "cusparse",  "cusparseLt",
                                "cufile",    "cupti",    "cudnn",      "nccl",      "nvrtc",
                                "nvJitLink", "nvfatbin", "nvjpeg",     "nvToolsExt"};
  return has(names, name) || starts_with(name, "npp");
}

bool has_own_wheel(const std::string& name) {
  return name == "cudnn" || name == "nccl" || name == "cusparselt";
}

Toolkit toolkit_of_nvcc(const Path& program, const Paths& components, const CrossTargets& cross,
                        const Search& search) {
  const Nvcc nvcc = examine_nvcc(program, search);
  return assemble(nvcc.path.parent_path().parent_path(), nvcc, components, cross);
}

Toolkit toolkit_in(const Paths& prefixes, const CrossTargets& cross, const Search& search) {
  Paths roots;
  for (const auto& prefix : prefixes) {
    if (prefixes.size() == 1 && is_program(prefix))
      return toolkit_of_nvcc(prefix, {}, cross, search);
    if (!is_folder(prefix)) {
      throw Error(Failure::toolchain, (prefixes.size() > 1 ? prefix.string() + " " : "") +
                                          std::string("does not exist"));
    }
    roots.push_back(real_path(intended_root(real_path(prefix))));
  }
  const Paths components = roots.size() > 1 ? roots : Paths();
  for (const auto& root : roots) {
    if (is_program(root / "bin/nvcc"))
      return toolkit_of_nvcc(root / "bin/nvcc", components, cross, search);
    if (is_file(root / "bin/nvcc"))
      throw Error(Failure::toolchain, "its bin/nvcc is not executable");
  }
  Toolkit toolkit = assemble(roots.at(0), std::nullopt, components, cross);
  if (!toolkit.header_version.known() && !toolkit.libraries.contains("cudart") &&
      toolkit.layout != Layout::wheels) {
    throw Error(Failure::toolchain, "holds no CUDA toolkit (no bin/nvcc, no cuda_runtime_api.h)");
  }
  return toolkit;
}

Toolkit toolkit_files(const Path& root) { return assemble(root, std::nullopt, {}, {}); }

Path root_of_library(const Path& library) {
  Path root = real_path(library).parent_path().parent_path();
  if (name_of(root) == "lib") return root.parent_path();  // A multiarch folder.
  return name_of(root.parent_path()) == "targets" ? root.parent_path().parent_path() : root;
}

SharedCudart examine_cudart(const Path& library) {
  const std::string file = name_of(real_path(library));
  const std::string stem = file.substr(0, file.find(".so"));
  SharedCudart cudart{library, name_of(library), version_after(file, ".so.")};
  const Version headers =
      version_in_header(real_path(library).parent_path() / "../include/cuda_runtime_api.h");
  if (headers.major == cudart.version.major || !cudart.version.known()) cudart.version = headers;
  const int major = cudart.version.major;
  const Path by_soname =
      library.parent_path() / (stem + ".so." + std::to_string(major) + (major == 11 ? ".0" : ""));
  if (is_file(by_soname)) cudart = {by_soname, name_of(by_soname), cudart.version};
  return cudart;
}

}  // namespace cudaop::core
