#include "plan/usage.hpp"

#include <array>
#include <cstdio>

namespace cudaop::core {
namespace {

std::string c_identifier(std::string name) {
  std::replace_if(name.begin(), name.end(), [](char c) { return !is_word_character(c); }, '_');
  return !name.empty() && is_digit(name[0]) ? "_" + name : name;
}

/// A number of that many bytes whose highest are the major and the minor version.
std::string in_hex(const Version& version, std::size_t bytes) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "0x%02x%02x", version.major, version.minor);
  return text.data() + std::string(2 * (bytes - 2), '0');
}

void add_torch_definitions(Strings& definitions, const Recipe& recipe, const Toolchain& toolchain) {
  append(definitions,
         {"TORCH_EXTENSION_NAME=" + c_identifier(recipe.name), "TORCH_API_INCLUDE_EXTENSION_H",
          std::string("_GLIBCXX_USE_CXX11_ABI=") + (toolchain.framework->cxx11_abi ? "1" : "0")});
  append(definitions, toolchain.framework->definitions);
  if (!recipe.stable_abi) return;
  definitions.push_back("TORCH_TARGET_VERSION=" + in_hex(*recipe.stable_abi, 8));
  if (toolchain.cuda) definitions.emplace_back("USE_CUDA");
}

}  // namespace

CompileUsage compile_usage(const Recipe& recipe, const Toolchain& toolchain) {
  CompileUsage usage;
  // CMake defines the second for every shared library, and export headers test it.
  usage.definitions = {toolchain.cuda ? "CUDAOP_WITH_CUDA=1" : "CUDAOP_WITH_CUDA=0",
                       c_identifier(recipe.name) + "_EXPORTS"};
  Paths folders;
  if (toolchain.framework) {
    folders = toolchain.framework->include_dirs;
    usage.standard = toolchain.framework->standard;
    if (recipe.framework == FrameworkKind::torch)
      add_torch_definitions(usage.definitions, recipe, toolchain);
  }
  if (recipe.abi3) usage.definitions.push_back("Py_LIMITED_API=" + in_hex(*recipe.abi3, 4));
  if (toolchain.python && !toolchain.python->include_dir.empty())
    folders.push_back(toolchain.python->include_dir);
  if (toolchain.cuda) {
    append(folders, toolchain.cuda->toolkit.include_dirs);
    // torch's headers include cuBLAS's and others, which a small toolkit lacks. Coming last, the
    // framework's wheels supply only what the toolkit does not have.
    if (toolchain.framework &&
        toolchain.framework->cuda.major == toolchain.cuda->toolkit.version.major) {
      append(folders, toolchain.framework->cuda_include_dirs);
    }
  }
  if (!toolchain.own_headers.empty()) folders.push_back(toolchain.own_headers);
  if (!toolchain.pinned.empty())
    usage.definitions.push_back("CUDAOP_PINNED=\"" + toolchain.pinned + "\"");
  for (const auto& folder : folders) {
    // Naming /usr/include would put it before the C++ library's headers, which breaks them.
    const auto& builtin = toolchain.host.include_dirs;
    if (folder != "/usr/include" && !has(builtin, folder))
      add_once(usage.system_include_dirs, folder);
  }
  return usage;
}

Strings LinkUsage::flags() const {
  Strings all;
  std::ranges::copy_if(options, std::back_inserter(all),
                       [](const auto& option) { return starts_with(option, "-L"); });
  append(all, libraries);
  return all;
}

void add_library(LinkUsage& usage, const Path& file) {
  const Path folder = file.parent_path();
  add_once(usage.options, "-L" + folder.string());
  add_once(usage.libraries, "-l:" + name_of(file));
  if (name_of(folder) != "stubs") add_once(usage.run_path, folder);
}

LinkUsage cudart_usage(const Cuda& cuda) {
  LinkUsage usage;
  if (cuda.shared_cudart) {
    add_library(usage, cuda.shared_cudart->path);
  } else {
    usage.libraries = {cuda.toolkit.libraries.at("cudart_static").string(), "-ldl", "-lrt",
                       "-lpthread"};
    // Soft-linked libraries are looked for there.
    if (cuda.toolkit.layout != Layout::distribution)
      usage.run_path = {cuda.toolkit.libraries.at("cudart_static").parent_path()};
  }
  return usage;
}

bool may_call_python(const Recipe& recipe) {
  return recipe.python_module || recipe.framework == FrameworkKind::torch;
}

LinkUsage link_usage(const Recipe& recipe, const Toolchain& toolchain) {
  LinkUsage usage;
  // Where Python's symbols must stay open, the finished library is checked instead.
  if (!may_call_python(recipe)) usage.options.emplace_back(no_undefined_symbols);
  if (recipe.framework == FrameworkKind::jax) {
    usage.options.push_back(std::string("-Wl,--defsym=") + ffi_version_symbol +
                            replace_all(major_minor(toolchain.framework->ffi), ".", "_") + "=0");
  }
  if (recipe.framework == FrameworkKind::torch) {
    Strings names = recipe.stable_abi ? Strings{"torch_cpu"} : Strings{"c10", "torch_cpu", "torch"};
    if (toolchain.cuda && !recipe.stable_abi) names.emplace_back("c10_cuda");
    if (toolchain.cuda) names.emplace_back("torch_cuda");
    if (recipe.python_module && !recipe.stable_abi && !recipe.abi3)
      names.emplace_back("torch_python");
    for (const auto& name : names)
      add_library(usage, toolchain.framework->root / "lib" / ("lib" + name + ".so"));
    if (const Path& outer = toolchain.framework->outer_library_dir;
        !outer.empty() && recipe.executable) {
      // They may need a newer libstdc++ than the compiler's, and find it there when the program
      // runs.
      usage.options.emplace_back("-Wl,--allow-shlib-undefined");
      usage.run_path.push_back(outer);
    }
  }
  if (toolchain.cuda) {
    const Libraries& libraries = toolchain.cuda->toolkit.libraries;
    if (recipe.separable && libraries.contains("cudadevrt"))
      usage.libraries.push_back(libraries.at("cudadevrt").string());
    const LinkUsage cudart = cudart_usage(*toolchain.cuda);
    append(usage.options, cudart.options);
    append(usage.libraries, cudart.libraries);
    for (const auto& folder : cudart.run_path) add_once(usage.run_path, folder);
  } else {
    append(usage.libraries, {"-ldl", "-lpthread"});
  }
  return usage;
}

LinkUsage link_usage_with_device_runtime(Recipe recipe, const Toolchain& toolchain) {
  recipe.separable = true;
  return link_usage(recipe, toolchain);
}

Libraries available_libraries(const Toolchain& toolchain) {
  if (!toolchain.cuda) return {};
  Libraries libraries;
  if (toolchain.framework &&
      toolchain.framework->cuda.major == toolchain.cuda->toolkit.version.major) {
    libraries = toolchain.framework->cuda_libraries;
  }
  libraries.insert(toolchain.cuda->toolkit.libraries.begin(),
                   toolchain.cuda->toolkit.libraries.end());
  for (const char* name : {"cudart", "cudart_static", "cudadevrt"}) libraries.erase(name);
  return libraries;
}

Path toolkit_library_folder(const Toolchain& toolchain) {
  if (!toolchain.cuda || toolchain.cuda->toolkit.layout == Layout::distribution) return {};
  const Libraries& libraries = toolchain.cuda->toolkit.libraries;
  const auto found = libraries.contains("cudart_static") ? libraries.find("cudart_static")
                                                         : libraries.find("cudart");
  return found != libraries.end() ? found->second.parent_path() : Path();
}

std::string module_suffix(const Recipe& recipe, const Toolchain& toolchain) {
  if (!recipe.python_module) return {};
  return recipe.abi3 ? ".abi3.so" : toolchain.python->module_suffix;
}

std::string left_out_definition(const Path& source) {
  return c_identifier("CUDAOP_LEFT_OUT_" + source.stem().string());
}

std::string variant_name(const Toolchain& toolchain) {
  Strings parts;
  if (const auto& framework = toolchain.framework) {
    parts.push_back(to_string(framework->kind) + major_minor(framework->version));
    if (!framework->cxx11_abi) parts.emplace_back("cxx98");
  }
  parts.push_back(toolchain.cuda ? "cu" + major_minor(toolchain.cuda->toolkit.version) : "cpu");
  parts.push_back(toolchain.host.cpu);
  return join(parts, "-");
}

std::string library_file_name(const Recipe& recipe, const Toolchain& toolchain) {
  if (!recipe.file_name.empty()) return recipe.file_name;
  if (recipe.executable) return recipe.name;
  return recipe.python_module ? recipe.name + module_suffix(recipe, toolchain)
                              : "lib" + recipe.name + ".so";
}

Strings language_options(const Cuda& cuda) {
  Strings options;
  for (const auto& folder : cuda.toolkit.include_dirs) {
    if (!has(cuda.nvcc().include_dirs, folder) && folder != "/usr/include")
      append(options, {"-isystem", folder.string()});
  }
  const auto archive = cuda.toolkit.libraries.find("cudart_static");
  if (archive != cuda.toolkit.libraries.end() &&
      !has(cuda.nvcc().library_dirs, archive->second.parent_path())) {
    options.push_back("-L" + archive->second.parent_path().string());
  }
  return options;
}

}  // namespace cudaop::core
