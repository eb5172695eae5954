#include <cudaop/detail/library_places.hpp>

#include "base/error.hpp"
#include "command/nvcc_text.hpp"
#include "model/request.hpp"
#include "plan/plan.hpp"
#include "plan/usage.hpp"

namespace cudaop::core {
namespace {

// gcc's "unique" symbols are shared by every library in a process, so an op that was edited and
// loaded again would keep the static data of its inline functions from the first load.
constexpr const char* no_unique_symbols = "-fno-gnu-unique";

/// CMake's meanings, so that a build type is the same on every path.
Strings build_type_options(BuildType type) {
  switch (type) {
    case BuildType::debug:
      return {"-g"};
    case BuildType::release:
      return {"-O3", "-DNDEBUG"};
    case BuildType::rel_with_deb_info:
      return {"-O2", "-g", "-DNDEBUG"};
    case BuildType::min_size_rel:
      return {"-Os", "-DNDEBUG"};
    case BuildType::none:
      break;
  }
  return {};
}

Strings preprocessor_options(const Recipe& recipe, const CompileUsage& usage,
                             const Paths& implicit) {
  Strings options;
  for (const auto& folder : recipe.include_dirs) add_once(options, "-I" + folder.string());
  for (const auto* folders : {&recipe.system_include_dirs, &usage.system_include_dirs}) {
    for (const auto& folder : *folders) {
      if (!has(implicit, folder)) add_once(options, "-isystem" + folder.string());
    }
  }
  for (const auto* definitions : {&usage.definitions, &recipe.definitions}) {
    for (const auto& definition : *definitions) options.push_back("-D" + definition);
  }
  return options;
}

Strings identity_of(const Toolchain& toolchain, bool with_nvcc) {
  return {toolchain.host.identity, with_nvcc ? toolchain.cuda->toolkit.identity : "",
          toolchain.framework ? toolchain.framework->identity : ""};
}

Paths foreign_headers(const Toolchain& toolchain) {
  return compile_usage({}, toolchain).system_include_dirs;
}

/// nvcc with its host compiler.
Strings nvcc_command(const Toolchain& toolchain, const std::optional<std::string>& own_ccbin) {
  const Toolkit& toolkit = toolchain.cuda->toolkit;
  if (own_ccbin && !nvcc_takes_compiler(*own_ccbin)) {
    throw Error(Failure::input,
                "nvcc would hand the path in -ccbin " + quote(*own_ccbin) + " to a shell",
                "link to the compiler from a path of letters and digits");
  }
  Strings command = {toolkit.nvcc->path.string(), "-ccbin",
                     own_ccbin.value_or(toolchain.host.path.string())};
  if (!own_ccbin) append(command, through_to_host(toolchain.host.options));
  if (!toolkit.cross_target.empty()) append(command, {"-target-dir", toolkit.cross_target});
  return command;
}

Strings user_cuda_options(const Recipe& recipe, const Cuda& cuda) {
  Strings options = cuda.prepend;
  append(options, recipe.cuda_options);
  append(options, cuda.append);
  return options;
}

int cuda_standard(int wanted, const Cuda& cuda, Strings& warnings) {
  const int newest = cuda.nvcc().standards.empty() ? 17 : cuda.nvcc().standards.back();
  if (wanted <= newest) return wanted;
  add_once(warnings, "nvcc " + major_minor(cuda.toolkit.version) + " has no C++" +
                         std::to_string(wanted) + "; CUDA sources are compiled as C++" +
                         std::to_string(newest));
  return newest;
}

Step plan_cuda_compile(const Recipe& recipe, const Toolchain& toolchain, const Unit& source,
                       Strings& warnings) {
  const Cuda& cuda = *toolchain.cuda;
  const CompileUsage usage = compile_usage(recipe, toolchain);
  check_nvcc_can_name(source.path.string());

  Strings words = build_type_options(recipe.build_type);
  if (has(words, "-g")) words.emplace_back("-lineinfo");
  if (recipe.framework == FrameworkKind::torch) {
    append(words, {"-D__CUDA_NO_HALF_OPERATORS__", "-D__CUDA_NO_HALF_CONVERSIONS__",
                   "-D__CUDA_NO_BFLOAT16_CONVERSIONS__", "-D__CUDA_NO_HALF2_OPERATORS__",
                   "--expt-relaxed-constexpr"});
  }
  Strings user = user_cuda_options(recipe, cuda);
  const auto own_ccbin = take_ccbin(user);
  // nvcc warns when it gets two levels of optimisation, and refuses -lineinfo beside -G.
  const auto is_level = [](const std::string& word) {
    return word.size() == 3 && starts_with(word, "-O");
  };
  const bool own_level = std::any_of(user.begin(), user.end(), is_level);
  const bool device_debug = has(user, "-G") || has(user, "--device-debug");
  words.erase(std::remove_if(words.begin(), words.end(),
                             [&](const std::string& word) {
                               return (own_level && is_level(word)) ||
                                      (device_debug && word == "-lineinfo") ||
                                      (word[1] != 'D' && has(user, word));
                             }),
              words.end());
  append(words, user);
  NvccOptions options = parse_nvcc_options(words);
  // nvcc's generated host code is full of line markers that -pedantic objects to.
  options.host.erase(std::remove_if(options.host.begin(), options.host.end(),
                                    [](const std::string& word) {
                                      return word == "-Wpedantic" || starts_with(word, "-pedantic");
                                    }),
                     options.host.end());

  Strings preprocessor = preprocessor_options(recipe, usage, cuda.nvcc().include_dirs);
  if (!toolchain.own_headers.empty())
    preprocessor.push_back("-include" + (toolchain.own_headers / "cudaop/detail/unit.h").string());
  if (const std::string driver = detail::pinned_location(toolchain.pinned, "driver");
      !driver.empty()) {
    preprocessor.push_back("-DCUDAOP_PINNED_DRIVER=\"" + driver + "\"");
  }
  append(preprocessor, options.preprocessor);
  Strings host = {"-fPIC"};
  if (toolchain.host.family == CompilerFamily::gcc) host.emplace_back(no_unique_symbols);
  append(host, options.host);

  Step step;
  step.kind = Step::Kind::cuda_compile;
  step.command = nvcc_command(toolchain, own_ccbin);
  const int standard = options.standard.value_or(
      cuda_standard(std::max(recipe.standard, usage.standard), cuda, warnings));
  append(step.command,
         {"-forward-unknown-to-host-compiler", "-std=c++" + std::to_string(standard)});
  if (!names_architectures(options.own)) {
    append(step.command, gencode_options(source.targets.empty() ? cuda.targets : source.targets));
    step.command.emplace_back("-Wno-deprecated-gpu-targets");
  }
  if (recipe.separable) step.command.emplace_back("-rdc=true");
  append(step.command, through_to_host(host));
  append(step.command, preprocessor_arguments(preprocessor));
  append(step.command, options.own);
  step.inputs = {source.path};
  step.identity = identity_of(toolchain, true);

  append(preprocessor, host);
  Paths builtin = cuda.nvcc().include_dirs;
  append(builtin, toolchain.host.include_dirs);
  locate_inputs(step, preprocessor, builtin, foreign_headers(toolchain));
  return step;
}

}  // namespace

Step plan_host_compile(const Strings& command, const Path& source, const Toolchain& toolchain) {
  Step step;
  step.command = command;
  if (toolchain.host.family == CompilerFamily::gcc) step.command.emplace_back(no_unique_symbols);
  step.inputs = {source};
  step.identity = identity_of(toolchain, false);
  locate_inputs(step, command, toolchain.host.include_dirs, foreign_headers(toolchain));
  if (toolchain.host.family == CompilerFamily::other) step.path_options.clear();
  return step;
}

Step plan_compile(const Recipe& recipe, const Toolchain& toolchain, const Unit& source,
                  Strings& warnings) {
  const auto language = language_of(source.path);
  if (language == Language::cuda && toolchain.cuda)
    return plan_cuda_compile(recipe, toolchain, source, warnings);

  const CompileUsage usage = compile_usage(recipe, toolchain);
  const auto is_cxx_standard = [](const std::string& option) {
    return starts_with(option, "-std=") && contains(option, "++");
  };
  Strings command = {toolchain.host.path.string()};
  append(command, toolchain.host.options);
  if (language != Language::cxx) append(command, {"-x", language == Language::c ? "c" : "c++"});
  if (language != Language::c &&
      std::none_of(recipe.cxx_options.begin(), recipe.cxx_options.end(), is_cxx_standard)) {
    command.push_back("-std=gnu++" + std::to_string(std::max(recipe.standard, usage.standard)));
  }
  command.emplace_back("-fPIC");
  append(command, build_type_options(recipe.build_type));
  append(command, preprocessor_options(recipe, usage, {}));
  for (const auto& option : recipe.cxx_options) {
    if (!starts_with(option, "-std=") || is_cxx_standard(option) == (language != Language::c))
      command.push_back(option);
  }
  return plan_host_compile(command, source.path, toolchain);
}

Step plan_device_link(const Recipe& recipe, const Toolchain& toolchain, const Paths& objects) {
  const Cuda& cuda = *toolchain.cuda;
  Strings user = user_cuda_options(recipe, cuda);
  Step step;
  step.kind = Step::Kind::device_link;
  step.command = nvcc_command(toolchain, take_ccbin(user));
  append(step.command, {"-dlink", "-forward-unknown-to-host-compiler",
                        "-Wno-deprecated-gpu-targets", "-Xcompiler=-fPIC"});
  const Strings own = parse_nvcc_options(user).own;
  if (!names_architectures(own)) append(step.command, gencode_options(cuda.targets));
  append(step.command, own);
  // In NVIDIA's wheels, nvcc looks for it in a folder that is not there.
  if (const auto archive = cuda.toolkit.libraries.find("cudadevrt");
      archive != cuda.toolkit.libraries.end()) {
    step.command.push_back("-L" + archive->second.parent_path().string());
  }
  step.inputs = objects;
  step.identity = identity_of(toolchain, true);
  return step;
}

// The standard headers are where a pair within nvcc's bounds still fails, and machine code needs
// every part of the toolkit to agree.
const char* const trial_source =
    "#include <cmath>\n#include <functional>\n"
    "__global__ void trial(float* x) { *x = std::sqrt(*x); }\n";

Strings plan_trial(const Toolchain& toolchain, const Path& source, const Path& output) {
  const Cuda& cuda = *toolchain.cuda;
  Strings ignored;
  Strings command = nvcc_command(toolchain, std::nullopt);
  const int standard =
      cuda_standard(toolchain.framework ? toolchain.framework->standard : 17, cuda, ignored);
  append(command, {"-std=c++" + std::to_string(standard), "-cubin", "-Wno-deprecated-gpu-targets"});
  for (const auto& option : user_cuda_options({}, cuda)) {
    if (ends_with(option, "-allow-unsupported-compiler")) command.push_back(option);
  }
  Strings folders;
  for (const auto& folder : cuda.toolkit.include_dirs) {
    if (!has(cuda.nvcc().include_dirs, folder) && folder != "/usr/include")
      folders.push_back("-isystem" + folder.string());
  }
  append(command, preprocessor_arguments(folders));
  append(command, {source.string(), "-o", output.string()});
  return command;
}

}  // namespace cudaop::core
