#include "plan/nvcc.hpp"

#include "base/error.hpp"
#include "command/nvcc_text.hpp"
#include "command/parse_options.hpp"

namespace cudaop::core {
namespace {

void rename_codes(Options& options, const std::string& from, const std::string& to) {
  for (auto& one : options) {
    if (one.meaning() == Meaning::gpu_code && one.name() != "-arch")
      one.value = replace_all(one.value, from, to);
  }
}

void remove_lto_flags(Options& options) {
  options = options_where(options, [](const Option& one) {
    return !one.is(Tool::nvcc, "-dlto") && !one.is(Tool::nvcc, "-lto");
  });
}

}  // namespace

Options user_cuda_options(const Recipe& recipe, const Cuda& cuda) {
  Options options;
  for (const auto* words : {&cuda.prepend, &recipe.cuda_options, &cuda.append})
    append(options, options_in(Tool::nvcc, *words));
  return options;
}

Options host_compiler_options(const Toolchain& toolchain, Options& user) {
  const Options own = take_options(user, Meaning::host_compiler);
  if (!own.empty() && !nvcc_takes_compiler(own.back().value)) {
    throw Error(Failure::input,
                "nvcc would hand the path in -ccbin " + quote(own.back().value) + " to a shell",
                "link to the compiler from a path of letters and digits");
  }
  Options options = own.empty() ? Options() : Options{own.back()};
  append(options, missing_toolchain_options(toolchain, options));
  return options;
}

Options missing_toolchain_options(const Toolchain& toolchain, const Options& given) {
  Options options;
  if (last_of(given, Meaning::host_compiler) == nullptr) {
    options = {option(Tool::nvcc, "-ccbin", toolchain.host.path.string())};
    append(options, options_in(Tool::host, toolchain.host.options));
  }
  const std::string& target = toolchain.cuda->toolkit.cross_target;
  if (!target.empty() && !has_option(given, Tool::nvcc, "-target-dir"))
    options.push_back(option(Tool::nvcc, "-target-dir", target));
  return options;
}

Options target_options(const Targets& targets) {
  return options_in(Tool::nvcc, gencode_options(targets));
}

void ask_for_lto_code(Options& options) {
  if (!has_option(options, Tool::nvcc, "-gencode") && !has_option(options, Tool::nvcc, "-code"))
    return;
  remove_lto_flags(options);
  rename_codes(options, "sm_", "lto_");
}

void link_lto_code(Options& options) {
  remove_lto_flags(options);
  rename_codes(options, "lto_", "sm_");
  for (auto& one : options) {
    if (one.is(Tool::nvcc, "-arch")) one.value = replace_all(one.value, "lto_", "sm_");
  }
  options.push_back(option(Tool::nvcc, "-dlto"));
}

int cuda_standard(int wanted, const Cuda& cuda, Strings& warnings) {
  const int newest = cuda.nvcc().standards.empty() ? 17 : cuda.nvcc().standards.back();
  if (wanted <= newest) return wanted;
  add_once(warnings, "nvcc " + major_minor(cuda.toolkit.version) + " has no C++" +
                         std::to_string(wanted) + "; CUDA sources are compiled as C++" +
                         std::to_string(newest));
  return newest;
}

Options folder_of_device_runtime(const Cuda& cuda) {
  const auto archive = cuda.toolkit.libraries.find("cudadevrt");
  if (archive == cuda.toolkit.libraries.end()) return {};
  return {option(Tool::nvcc, "-L", archive->second.parent_path().string())};
}

Strings identity_of(const Toolchain& toolchain, Tool tool) {
  const HostCompiler& host = tool == Tool::nvcc ? toolchain.host : toolchain.cxx_compiler();
  return {to_string(host.version), shell_line(host.options), host.path.string(),
          toolchain.framework ? toolchain.framework->identity : ""};
}

}  // namespace cudaop::core
