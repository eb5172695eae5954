#include "discover/frameworks.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "discover/facts.hpp"
#include "discover/toolkit.hpp"
#include "inspect/elf.hpp"
#include "model/machine_json.hpp"

namespace cudaop::core {
namespace {

Path find_package(const std::string& name, const Python& python) {
  for (const auto& folder : python.search_path) {
    if (is_file(folder / name / "version.py")) return real_path(folder / name);
  }
  throw Error(Failure::toolchain, name + " is not installed for " + python.executable.string());
}

/// The version in a line such as "cuda: Optional[str] = '13.0'".
Version assigned_version(const std::string& python_source, const std::string& name) {
  for (const auto line : pieces(without_byte_order_mark(python_source), "\r\n")) {
    if (trim(line.substr(0, line.find_first_of(":="))) != name) continue;
    const auto words = pieces(line_after(line, "=").value_or(""), " '\"");
    if (!words.empty()) return version_in(words[0]);
  }
  return {};
}

void adopt_cudart(Framework& framework, const Path& library) {
  framework.cudart = examine_cudart(library);
  if (framework.cudart->version.minor == 0 &&
      framework.cudart->version.major == framework.cuda.major) {
    framework.cudart->version = framework.cuda;
  }
  const Toolkit around = toolkit_files(root_of_library(library));
  if (around.layout == Layout::wheels || around.layout == Layout::conda) {
    framework.cuda_include_dirs = around.include_dirs;
    framework.cuda_libraries = around.libraries;
  }
}

void find_torch_cudart(Framework& torch, const Search& search) {
  const Path library = real_path(torch.root / "lib/libtorch_cuda.so");
  const DynamicInfo info = ElfFile(library).dynamic_info();
  Paths folders = search_folders(info, library);
  const Path wheels = torch.root.parent_path() / "nvidia";
  append(folders, {torch.root / "lib", wheels / ("cu" + std::to_string(torch.cuda.major)) / "lib",
                   wheels / "cuda_runtime/lib"});
  append(folders, search.loader_path());
  for (const auto& name : info.needed) {
    if (!starts_with(name, "libcudart")) continue;
    for (const auto& folder : folders) {
      if (is_file(folder / name)) return adopt_cudart(torch, folder / name);
    }
  }
}

/// The list that torch.cuda.get_arch_list() returns is a string in the Python bindings.
std::vector<Arch> torch_architectures(const std::string& data) {
  std::vector<Arch> longest;
  const std::string_view marker("\0sm_", 4);
  for (auto at = data.find(marker); at != std::string::npos; at = data.find(marker, at + 1)) {
    std::vector<Arch> list;
    for (const auto word : pieces(&data[at + 1], " ")) {
      const auto arch = starts_with(word, "sm_") ? parse_arch(word.substr(3)) : std::nullopt;
      if (arch) list.push_back(*arch);
    }
    if (list.size() > std::max<std::size_t>(longest.size(), 1)) longest = list;
  }
  sort_unique(longest);
  return longest;
}

/// Up to torch 2.8, pybind11 shares its types only among modules that name the compiler of torch's
/// own build. Its key for them holds those names:
/// "__pybind11_internals_v4_gcc_libstdcpp_cxxabi1018__".
Strings pybind_definitions(const std::string& data) {
  const auto key = data.find("__pybind11_internals_v");
  if (key == std::string::npos || !contains(data, "_PYBIND11_BUILD_ABI")) return {};
  const Strings parts = split(&data[key], "_");
  if (parts.size() != 6) return {};
  return {"PYBIND11_COMPILER_TYPE=\"_" + parts[3] + "\"", "PYBIND11_STDLIB=\"_" + parts[4] + "\"",
          "PYBIND11_BUILD_ABI=\"_" + parts[5] + "\""};
}

/// conda-forge keeps torch's headers and libraries in the environment's own folders.
void find_torch_headers(Framework& torch) {
  const Path libraries = real_path(torch.root / "lib/libc10.so").parent_path();
  Path headers = torch.root / "include";
  if (!is_folder(headers / "ATen") && is_folder(libraries.parent_path() / "include/ATen")) {
    headers = libraries.parent_path() / "include";
    torch.outer_library_dir = libraries;
  }
  if (!is_file(torch.root / "lib/libc10.so") || !is_folder(headers))
    throw Error(Failure::toolchain,
                "the torch in " + torch.root.string() + " lacks its libraries or headers");
  torch.include_dirs = {headers, headers / "torch/csrc/api/include"};
  if (is_folder(torch.root / "include")) add_once(torch.include_dirs, torch.root / "include");
}

int torch_standard(const Framework& torch) {
  const std::string config =
      read_file(torch.root / "share/cmake/Torch/TorchConfig.cmake").value_or("");
  return std::max(version_after(config, "CXX_STANDARD ").major,
                  torch.version < Version{2, 12, 0} ? 17 : 20);
}

Framework examine_torch(const Path& root, const Search& search) {
  const Fact fact(search,
                  {"torch", root.string(), search.environment.get("LD_LIBRARY_PATH").value_or("")});
  if (auto known = fact.recall<Framework>()) return std::move(*known);

  const std::string versions = read_file(root / "version.py").value_or("");
  Framework torch;
  torch.kind = FrameworkKind::torch;
  torch.root = root;
  torch.version = assigned_version(versions, "__version__");
  find_torch_headers(torch);
  torch.standard = torch_standard(torch);
  const SymbolTable c10 = ElfFile(root / "lib/libc10.so").dynamic_symbols();
  torch.cxx11_abi = std::ranges::any_of(c10.symbols, [](const ElfSymbol& symbol) {
    return symbol.defined && contains(symbol.name, "3c10") && contains(symbol.name, "cxx11");
  });
  if (is_file(root / "lib/libtorch_cuda.so")) torch.cuda = assigned_version(versions, "cuda");
  const Path bindings = root / "lib/libtorch_python.so";
  const std::string constants = is_file(bindings) ? ElfFile(bindings).constants() : "";
  torch.definitions = pybind_definitions(constants);
  if (torch.cuda.known()) {
    find_torch_cudart(torch, search);
    torch.architectures = torch_architectures(constants);
  }
  // version.py holds the commit; the sizes tell apart builds of one commit.
  Strings identity = {versions, torch.cxx11_abi ? "cxx11" : "cxx98"};
  Paths watched = {root / "version.py", root.parent_path()};
  for (const char* name : {"libc10.so", "libtorch_cpu.so", "libtorch_cuda.so"}) {
    watched.push_back(root / "lib" / name);
    identity.push_back(
        std::to_string(file_status(watched.back().c_str()).value_or(FileStatus{}).size));
  }
  torch.identity = hash_list(identity);
  if (torch.cudart) watched.push_back(torch.cudart->path);
  if (torch.cudart || !torch.cuda.known()) fact.remember(torch, watched);
  return torch;
}

Framework examine_jax(const Path& root, const Python& python) {
  const std::string versions = read_file(root / "version.py").value_or("");
  Framework jax;
  jax.kind = FrameworkKind::jax;
  jax.root = root;
  jax.version = assigned_version(versions, "_version");
  jax.include_dirs = {root / "include"};
  jax.identity = hash_text(versions);
  if (!is_file(root / "include/xla/ffi/api/ffi.h")) {
    throw Error(Failure::toolchain,
                "jaxlib " + to_string(jax.version) + " has no FFI headers, which came with 0.4.31");
  }
  const std::string api = read_file(root / "include/xla/ffi/api/c_api.h").value_or("");
  jax.ffi = {version_after(api, "#define XLA_FFI_API_MAJOR ").major,
             version_after(api, "#define XLA_FFI_API_MINOR ").major};
  for (const auto& packages : python.search_path) {
    for (const auto& plugin : entries_newest_first(packages / "jax_plugins", "xla_cuda")) {
      const auto cuda = parse_version(name_of(plugin).substr(8));
      if (!cuda) continue;
      jax.cuda = *cuda;
      const std::string major = std::to_string(cuda->major);
      for (const auto& folder : Strings{"cu" + major, "cuda_runtime"}) {
        const Path library = packages / "nvidia" / folder / "lib" / ("libcudart.so." + major);
        if (!jax.cudart && is_file(library)) adopt_cudart(jax, library);
      }
      if (jax.cudart) jax.cuda = jax.cudart->version.release();
      return jax;
    }
  }
  return jax;
}

}  // namespace

Version version_of_torch(const Path& root) {
  return assigned_version(read_file(root / "version.py").value_or(""), "__version__");
}

std::vector<Arch> architectures_of_torchs_builder(const Framework& torch) {
  const std::string source = read_file(torch.root / "utils/cpp_extension.py").value_or("");
  const auto start = std::min(source.find("supported_arches = ["), source.size());
  std::vector<Arch> known;
  for (const auto& word : split(source.substr(start, source.find(']', start) - start), "'\"")) {
    if (const auto arch = is_digit(word[0]) ? parse_arch(replace_all(word, ".", "")) : std::nullopt)
      known.push_back(*arch);
  }
  sort_unique(known);
  return known;
}

Framework find_framework(FrameworkKind kind, const Python& python, const Search& search) {
  return kind == FrameworkKind::torch ? examine_torch(find_package("torch", python), search)
                                      : examine_jax(find_package("jaxlib", python), python);
}

}  // namespace cudaop::core
