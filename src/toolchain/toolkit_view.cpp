#include "toolchain/toolkit_view.hpp"

#include "base/cache_folder.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "command/parse_command.hpp"

namespace cudaop::core {
namespace {

/// What each path within the view leads to.
using Links = std::map<std::string, Path>;

void link_entries(Links& links, const std::string& folder, const Path& from) {
  for (const auto& name : list_folder(from)) {
    if (name == "__init__.py" || name == "__pycache__" || name == "stubs") continue;
    links.emplace(folder + "/" + name, from / name);
  }
}

void add_standard_links(Links& links) {
  for (const auto& [name, target] : Links(links)) {
    if (const auto at = name.find(".so."); at != std::string::npos && starts_with(name, "lib64/"))
      links.emplace(name.substr(0, at + 3), target);
  }
  // nvlink looks there for libnvvm.so, which the wheels keep among the other libraries.
  links.emplace("nvvm/lib64", "../lib64");
  links["lib"] = "lib64";
  const std::string cpu = native_cpu();
  const std::string target = "targets/" + (cpu == "aarch64" ? "sbsa" : cpu) + "-linux/";
  links[target + "include"] = "../../include";
  links[target + "lib"] = "../../lib64";
}

void link_parts(Links& links, const Paths& include_dirs, const Libraries& libraries) {
  for (const auto& folder : include_dirs) {
    if (name_of(folder) != "cccl" && folder != "/usr/include")
      link_entries(links, "include", folder);
  }
  for (const auto& [short_name, file] : libraries) {
    const Path folder = file.parent_path();
    const std::string place = name_of(folder) == "stubs" ? "lib64/stubs" : "lib64";
    // A folder that all of the system or of an environment shares must not be searched first.
    if (is_file(folder / "libz.so.1") || is_file(folder / "libstdc++.so.6")) {
      links.emplace(place + "/" + name_of(file), file);
    } else if (!links.contains(place + "/" + name_of(file))) {
      link_entries(links, place, folder);
    }
  }
}

/// Whatever else a toolkit with a folder of its own has, such as extras/ and version.json.
void link_the_rest(Links& links, const Toolkit& toolkit) {
  if (toolkit.layout == Layout::distribution || toolkit.layout == Layout::conda) return;
  const Strings own = {"bin",     "include",     "lib",   "lib64",     "nvvm",
                       "targets", "version.txt", "links", "view.json", "said"};
  for (const auto& name : list_folder(toolkit.root)) {
    if (!has(own, name)) links.emplace(name, toolkit.root / name);
  }
  for (const auto& name : list_folder(toolkit.root / "bin")) {
    if (name != "nvcc.profile" && !tool_named(name))
      links.emplace("bin/" + name, toolkit.root / "bin" / name);
  }
}

void update_view(const Path& view, const Toolkit& toolkit, Links links) {
  link_entries(links, "nvvm", toolkit.nvcc->path.parent_path().parent_path() / "nvvm");
  add_standard_links(links);
  Strings listing = {to_string(toolkit.version)};
  for (const auto& [name, target] : links) append(listing, {name, target.string()});
  const std::string stamp = hash_list(listing);
  const auto is_there = [&](const auto& link) { return is_link(view / link.first); };
  if (read_file(view / "links") == stamp && std::ranges::all_of(links, is_there)) return;
  for (const char* folder : {"", "bin", "include", "nvvm", "lib64", "lib64/stubs"}) {
    for (const auto& name : list_folder(view / folder)) {
      const Path entry = Path(folder) / name;
      if (name[0] != '.' && is_link(view / entry) && !links.contains(entry.string()))
        remove_tree(view / entry);
    }
  }
  for (const auto& [name, target] : links) replace_link(view / name, target);
  replace_file(view / "version.txt", "CUDA Version " + to_string(toolkit.version) + "\n");
  replace_file(view / "links", stamp);
}

}  // namespace

Path lasting_folder(const Search& search, const Path& otherwise) {
  const Path& cache = search.context.cache_folder;
  const bool usable = !search.facts_folder.empty() && is_plain_path(cache) &&
                      !prepare_cache_folder(cache, search.environment);
  return usable ? cache / "v1/toolchains" : otherwise;
}

Paths toolkit_programs(const Cuda& cuda) {
  Paths programs;
  for (const char* name : {"ptxas", "nvlink", "fatbinary", "bin2c", "cuobjdump", "nvdisasm",
                           "compute-sanitizer", "__nvcc_device_query"}) {
    if (const auto program = find_program(name, {cuda.nvcc().path.parent_path()}))
      programs.push_back(*program);
  }
  return programs;
}

void fill_view(const Path& view, const Toolchain& toolchain, const Driver& driver) {
  const Cuda& cuda = *toolchain.cuda;
  Links links;
  for (const auto& program : toolkit_programs(cuda)) links["bin/" + name_of(program)] = program;
  if (const auto& cudart = cuda.shared_cudart)
    links["lib64/libcudart.so"] = links["lib64/" + cudart->soname] = cudart->path;
  link_parts(links, cuda.toolkit.include_dirs, cuda.toolkit.libraries);
  if (const auto& framework = toolchain.framework;
      framework && framework->cuda.major == cuda.toolkit.version.major)
    link_parts(links, framework->cuda_include_dirs, framework->cuda_libraries);
  link_the_rest(links, cuda.toolkit);
  // No wheel holds the stub, but the driver itself serves a link as well.
  if (is_file(driver.path)) links.emplace("lib64/stubs/libcuda.so", driver.path);
  update_view(view, cuda.toolkit, links);
}

Cuda viewed(const Cuda& cuda, const Path& parent) {
  const Toolkit& real = cuda.toolkit;
  if ((real.layout != Layout::wheels && real.layout != Layout::components) ||
      !real.cross_target.empty())
    return cuda;
  Strings parts = {real.nvcc->path.string()};
  if (real.layout == Layout::components) append(parts, to_strings(real.include_dirs));
  const Path view = parent / ("cuda-" + hash_list(parts).substr(0, 16));
  // nvcc finds its parts from the path that it was started by, through nvcc.profile.
  Links links;
  link_entries(links, "bin", real.nvcc->path.parent_path());
  link_parts(links, real.include_dirs, real.libraries);
  update_view(view, real, links);

  Cuda seen = cuda;
  Toolkit& toolkit = seen.toolkit;
  toolkit.root = view;
  toolkit.nvcc->path = view / "bin/nvcc";
  toolkit.include_dirs = toolkit.nvcc->include_dirs = {view / "include"};
  toolkit.nvcc->library_dirs = {view / "lib64"};
  for (auto& [name, file] : toolkit.libraries)
    file =
        view / (name_of(file.parent_path()) == "stubs" ? "lib64/stubs" : "lib64") / name_of(file);
  return seen;
}

}  // namespace cudaop::core
