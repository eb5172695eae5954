#include "front/install/package_files.hpp"

#include "base/files.hpp"

namespace cudaop::core {
namespace {

void look_for_sources(const Path& folder, PackageFiles& files) {
  if (is_file(folder / "pyvenv.cfg")) return;
  for (const auto& name : list_folder(folder)) {
    if (files.has_cuda_sources) return;
    const std::string suffix = Path(name).extension().string();
    if (suffix == ".cu") files.has_cuda_sources = true;
    if (has(Strings{".c", ".cc", ".cpp", ".cxx", ".pyx"}, suffix)) files.has_other_sources = true;
    if (name[0] != '.' && link_status((folder / name).c_str()).value_or(FileStatus{}).folder)
      look_for_sources(folder / name, files);
  }
}

}  // namespace

bool PackageFiles::mentions(const Strings& words) const {
  return std::ranges::any_of(words,
                             [&](const std::string& word) { return contains(build_files, word); });
}

bool PackageFiles::has_kernels() const {
  return has_cuda_sources ? mentions({"CUDA", "nvcc", "'cuda'", "llama_cpp", "add_cuda_op"})
                          : mentions({"CUDAExtension"}) && mentions({".cu\"", ".cu'"});
}

bool PackageFiles::needs_toolkit() const {
  return has_cuda_sources ||
         mentions({"cpp_extension", "nvcc", "CUDA_HOME", "CUDAToolkit", "find_package(Torch"});
}

Strings PackageFiles::programs() const {
  const bool uses_cmake =
      mentions({"cmake_minimum_required", "CMakeLists", "scikit_build", "skbuild"});
  if (uses_cmake) return {"cmake", "ninja"};
  return mentions({"BuildExtension", "mesonpy"}) ? Strings{"ninja"} : Strings();
}

PackageFiles read_package_files(const Path& folder) {
  PackageFiles files;
  for (const char* name : {"setup.py", "pyproject.toml", "CMakeLists.txt", "meson.build"})
    files.build_files += read_file(folder / name, 4 << 20).value_or("") + "\n";
  look_for_sources(folder, files);
  return files;
}

}  // namespace cudaop::core
