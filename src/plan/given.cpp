#include "plan/given.hpp"

#include "command/render.hpp"
#include "plan/compile_parts.hpp"
#include "plan/nvcc.hpp"

namespace cudaop::core {

Strings missing_nvcc_options(const Options& given, const ConfiguredOp& op, bool with_targets) {
  const Cuda& cuda = *op.toolchain.cuda;
  Options options;
  Options none;
  if (last_of(given, Meaning::host_compiler) == nullptr)
    options = host_compiler_options(op.toolchain, none);
  if (with_targets && (!op.targets_yield || last_of(given, Meaning::gpu_code) == nullptr))
    append(options, target_options(cuda.targets));
  return render(Tool::nvcc, options);
}

Strings missing_compile_options(Tool tool, const Options& given, const ConfiguredOp& op) {
  CompileUsage usage = compile_usage(op.recipe, op.toolchain);
  const Strings macros = values_of(given, Meaning::macro);
  const auto is_given = [&](const std::string& definition) {
    const std::string name = definition.substr(0, definition.find('=')) + "=";
    return std::any_of(macros.begin(), macros.end(),
                       [&](const std::string& macro) { return starts_with(macro + "=", name); });
  };
  auto& definitions = usage.definitions;
  definitions.erase(std::remove_if(definitions.begin(), definitions.end(), is_given),
                    definitions.end());
  const Strings folders = values_of(given, Meaning::other_include_dir);
  Paths known(folders.begin(), folders.end());
  if (tool == Tool::nvcc) append(known, op.toolchain.cuda->nvcc().include_dirs);
  Options options = preprocessor_options(tool, {}, usage, known);

  const Option* named = last_of(given, Meaning::standard);
  const Option* source = last_of(given, Meaning::input);
  const bool is_c = source != nullptr && language_of(source->value) == Language::c;
  if (tool == Tool::nvcc && source != nullptr && !language_for_compilers(source->value) &&
      language_of(source->value) == Language::cuda && last_of(given, Meaning::language) == nullptr)
    options.push_back(option(tool, "-x", "cu"));
  if (tool == Tool::host && !is_c && op.toolchain.framework &&
      usage.standard > (named != nullptr ? standard_named(named->value).value_or(0) : 0))
    append(options, options_in(tool, {"-std=gnu++" + std::to_string(usage.standard)}));
  return spell(tool, options);
}

Strings missing_link_options(Tool tool, const Options& given, const ConfiguredOp& op) {
  const LinkUsage usage = link_usage_with_device_runtime(op.recipe, op.toolchain);
  // Whether symbols may stay open is the build system's to say.
  Strings words = usage.options;
  words.erase(std::remove(words.begin(), words.end(), no_undefined_symbols), words.end());
  append(words, usage.libraries);
  // With --cudart=none nvcc skips the device link. Its static cudart comes last, and stays unused.
  if (tool == Tool::nvcc && !has_option(given, tool, "--cudart")) {
    const Libraries& libraries = op.toolchain.cuda->toolkit.libraries;
    const auto archive = libraries.find("cudart_static");
    words.push_back(archive == libraries.end() ? "--cudart=none"
                                               : "-L" + archive->second.parent_path().string());
  }
  Options options = options_in(tool, words);
  for (const auto& folder : usage.run_path)
    options.push_back(option(Tool::linker, "-rpath", folder.string()));
  return render(tool, options);
}

Strings detection_options(const Toolchain& toolchain) {
  Options none;
  Options options = host_compiler_options(toolchain, none);
  take_options(options, Meaning::host_compiler);
  const Cuda& cuda = *toolchain.cuda;
  if (has(cuda.prepend, "-allow-unsupported-compiler"))
    options.push_back(option(Tool::nvcc, "-allow-unsupported-compiler"));
  if (cuda.toolkit.libraries.count("cudart_static") == 0)
    options.push_back(option(Tool::nvcc, "--cudart", "shared"));
  Strings words = render(Tool::nvcc, options);
  append(words, language_options(cuda));
  return words;
}

Strings language_supplement(const Cuda& cuda) {
  Strings variables;
  for (const int year : cuda.nvcc().standards) {
    const std::string name = std::to_string(year);
    for (const char* kind : {"_STANDARD", "_EXTENSION"}) {
      if (year >= 20)
        variables.push_back("CMAKE_CUDA" + name + kind + "_COMPILE_OPTION=-std=c++" + name);
    }
  }
  return variables;
}

std::string editor_rule(const Cuda& cuda) {
  Strings options = {"-xcuda", "--cuda-path=" + cuda.toolkit.root.string(), "--cuda-host-only",
                     "-nocudalib", "-Wno-unknown-cuda-version"};
  for (const auto& folder : cuda.toolkit.include_dirs) {
    if (folder != "/usr/include") append(options, {"-isystem", folder.string()});
  }
  return "<CMAKE_CXX_COMPILER> <DEFINES> <INCLUDES> <FLAGS> " + shell_line(options) +
         " -o <OBJECT> -c <SOURCE>";
}

}  // namespace cudaop::core
