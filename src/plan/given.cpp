#include "plan/given.hpp"

#include "command/render.hpp"
#include "plan/compile_parts.hpp"
#include "plan/nvcc.hpp"

namespace cudaop::core {
namespace {

Options missing_compile_options(Tool tool, const Options& given, const ConfiguredOp& op) {
  CompileUsage usage = compile_usage(op.recipe, op.toolchain);
  const Strings macros = values_of(given, Meaning::macro);
  const auto is_given = [&](const std::string& definition) {
    const std::string name = definition.substr(0, definition.find('=')) + "=";
    return std::ranges::any_of(
        macros, [&](const std::string& macro) { return starts_with(macro + "=", name); });
  };
  auto& definitions = usage.definitions;
  std::erase_if(definitions, is_given);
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
  return options;
}

Options missing_link_options(Tool tool, const Options& given, const ConfiguredOp& op) {
  const LinkUsage usage = link_usage_with_device_runtime(op.recipe, op.toolchain);
  // Whether symbols may stay open is the build system's to say.
  Strings words = usage.options;
  std::erase(words, no_undefined_symbols);
  append(words, usage.libraries);
  // With --cudart=none nvcc skips the device link. Its static cudart comes last, and stays unused.
  if (tool == Tool::nvcc && !has_option(given, tool, "--cudart")) {
    const Libraries& libraries = op.toolchain.cuda->toolkit.libraries;
    const auto archive = libraries.find("cudart_static");
    words.push_back(archive == libraries.end() ? "--cudart=none"
                                               : "-L" + archive->second.parent_path().string());
  }
  Options options = options_in(tool, words);
  if (tool == Tool::nvcc) prepend(options, folder_of_device_runtime(*op.toolchain.cuda));
  for (const auto& folder : usage.run_path)
    options.push_back(option(Tool::linker, "-rpath", folder.string()));
  return options;
}

}  // namespace

Edit<CommandLine> fit_toolchain(const Toolchain& toolchain, const Path& nvcc) {
  return {"fit the toolchain", "nvcc and its host compiler are the chosen ones",
          [&toolchain, nvcc](CommandLine& line) {
            line.program = nvcc;
            line.add_first(missing_toolchain_options(toolchain, line.options()));
          }};
}

Edit<CommandLine> add_targets(const ConfiguredOp& op) {
  return {"add the targets", "the build system does not know the chosen GPUs",
          [&op](CommandLine& line) {
            if (!op.targets_yield || !line.has(Meaning::gpu_code))
              line.add_first(target_options(op.toolchain.cuda->targets));
          }};
}

Edit<CommandLine> add_compile_usage(const ConfiguredOp& op) {
  return {"add the op's headers",
          "an op needs its toolkit's and framework's folders, macros and standard",
          [&op](CommandLine& line) {
            line.add_last(missing_compile_options(line.tool, line.options(), op));
          }};
}

Edit<CommandLine> add_link_usage(const ConfiguredOp& op) {
  return {"add the op's libraries", "an op needs its CUDA runtime and its framework",
          [&op](CommandLine& line) {
            line.add_last(missing_link_options(line.tool, line.options(), op));
          }};
}

}  // namespace cudaop::core
