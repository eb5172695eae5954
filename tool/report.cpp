#include "report.hpp"

#include "answer.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "package/seal.hpp"
#include "plan/usage.hpp"
#include "select/architectures.hpp"

namespace cudaop::core {
namespace {

class CMakeScript {
 public:
  void set(const std::string& name, const Strings& items) {
    Strings escaped;
    for (const auto& item : items) escaped.push_back(cmake_escaped(item));
    text_ += "set(CudaOp_" + name + " \"" + join(escaped, ";") + "\")\n";
  }
  void set_one(const std::string& name, const std::string& value) { set(name, {value}); }
  void set_link(const std::string& name, const LinkUsage& usage) {
    set(name + "_OPTIONS", usage.options);
    set(name + "_LIBRARIES", usage.libraries);
    set(name + "_RUN_PATH", to_strings(usage.run_path));
  }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

std::string describe_gpus(const Driver& driver) {
  Strings names;
  for (const auto& gpu : driver.gpus)
    add_once(names, gpu.name + " (" + dotted(gpu.capability) + ")");
  return std::to_string(driver.gpus.size()) + " visible: " + join(names, ", ") +
         "; driver for CUDA " + major_minor(driver.version);
}

}  // namespace

Strings summary_lines(const Selection& selection, const Driver& driver) {
  const Toolchain& toolchain = selection.toolchain;
  Strings lines;
  const auto add = [&](const std::string& topic, const std::string& choice,
                       const std::string& reason) {
    lines.push_back(topic + std::string(15 - topic.size(), ' ') + choice +
                    (reason.empty() ? "" : ", " + reason));
  };
  if (toolchain.framework)
    add("framework:", describe(*toolchain.framework) + " in " + toolchain.framework->root.string(),
        "");
  const auto& cuda = toolchain.cuda;
  add("toolkit:",
      cuda ? "CUDA " + major_minor(cuda->toolkit.version) + " at " + cuda->toolkit.root.string()
           : "none",
      selection.toolkit_reason);
  add("host compiler:", describe(toolchain.host), selection.compiler_reason);
  if (!cuda) return lines;
  if (!driver.gpus.empty()) add("GPUs:", describe_gpus(driver), "");
  add("architectures:",
      (cuda->targets.empty() ? "" : describe(cuda->targets) + " ") + "(ceiling " +
          dotted(ceiling_of(cuda->nvcc())) + ")",
      selection.targets_reason);
  add("cudart:", cuda->shared_cudart ? cuda->shared_cudart->path.string() : "static",
      selection.cudart_reason);
  return lines;
}

Json probe_json(const Selection& selection, const Driver& driver) {
  const Toolchain& toolchain = selection.toolchain;
  Json json;
  json["schema"] = 1;
  json["cuda"] = {{"available", false},
                  {"root", nullptr},
                  {"version", nullptr},
                  {"nvcc", nullptr},
                  {"include_dirs", Json::array()},
                  {"max_compute_capability", nullptr},
                  {"cudart", nullptr},
                  {"cudart_link_flags", Json::array()},
                  {"libraries", Json::object()}};
  if (const auto& cuda = toolchain.cuda) {
    json["cuda"] = {{"available", true},
                    {"root", cuda->toolkit.root},
                    {"version", major_minor(cuda->toolkit.version)},
                    {"nvcc", cuda->nvcc().path},
                    {"include_dirs", cuda->toolkit.include_dirs},
                    {"max_compute_capability", dotted(ceiling_of(cuda->nvcc()))},
                    {"cudart", cuda->shared_cudart ? "shared" : "static"},
                    {"cudart_link_flags", cudart_usage(*cuda).flags()},
                    {"libraries", available_libraries(toolchain)}};
  }
  json["host_compiler"] = {{"path", toolchain.host.path}, {"version", toolchain.host.version}};
  json["architectures"] = cmake_names(toolchain.cuda ? toolchain.cuda->targets : Targets());
  json["framework"] = nullptr;
  if (const auto& framework = toolchain.framework) {
    json["framework"] = {
        {"name", to_string(framework->kind)},
        {"version", framework->version},
        {"root", framework->root},
        {"cuda", framework->cuda.known() ? Json(major_minor(framework->cuda)) : Json()},
        {"cxx11_abi", framework->cxx11_abi},
        {"cxx_standard", framework->standard},
        {"include_dirs", framework->include_dirs}};
  }
  static const Strings states = {"absent", "stub", "broken", "working", "not asked"};
  json["driver"] = {
      {"state", states.at(static_cast<std::size_t>(driver.state))},
      {"path", driver.path},
      {"cuda_version", driver.version.known() ? Json(major_minor(driver.version)) : Json()}};
  json["devices"] = Json::array();
  for (const auto& gpu : driver.gpus) json["devices"].push_back(device_json(gpu));
  json["reasons"] = {{"cuda", selection.toolkit_reason},
                     {"host_compiler", selection.compiler_reason},
                     {"architectures", selection.targets_reason},
                     {"cudart", selection.cudart_reason}};
  json["rejected"] = Json::array();
  for (const auto& rejection : selection.rejected) {
    json["rejected"].push_back(
        {{"kind", rejection.kind == Rejection::Kind::toolkit ? "toolkit" : "host compiler"},
         {"path", rejection.path},
         {"origin", rejection.origin},
         {"reason", rejection.reason}});
  }
  json["warnings"] = selection.warnings;
  return json;
}

std::string probe_meson(const Selection& selection) {
  // Machine files know no escapes, so a quote needs the long form of strings.
  const auto text = [](const std::string& value) {
    return contains(value, "'") ? "'''" + value + "'''" : "'" + value + "'";
  };
  const auto list = [&](Strings items) {
    for (auto& item : items) item = text(item);
    return "[" + join(items, ", ") + "]";
  };
  const Toolchain& toolchain = selection.toolchain;
  Strings host = toolchain.host.options;
  host.insert(host.begin(), toolchain.host.path.string());
  std::string binaries =
      "[binaries]\ncudaop = " + text(own_executable().string()) + "\ncpp = " + list(host) + "\n";
  if (!toolchain.cuda) return binaries;
  const Cuda& cuda = *toolchain.cuda;
  // As part of the command, these also reach Meson's test of the compiler.
  Strings nvcc = language_options(cuda);
  nvcc.insert(nvcc.begin(), cuda.nvcc().path.string());
  return binaries + "cuda = " + list(nvcc) +
         "\n\n[built-in options]\ncuda_ccbindir = " + text(toolchain.host.path.string()) +
         "\ncuda_args = " + list(gencode_options(cuda.targets)) +
         "\ncuda_link_args = " + list(gencode_options(cuda.targets)) +
         "\n\n[properties]\ncudaop_cuda_root = " + text(cuda.toolkit.root.string()) +
         "\ncudaop_architectures = " + list(cmake_names(cuda.targets)) + "\n";
}

std::string probe_cmake(const Selection& selection, const Driver& driver, const Recipe& recipe,
                        const Path& toolchain_file) {
  const Toolchain& toolchain = selection.toolchain;
  const auto& cuda = toolchain.cuda;
  CMakeScript script;
  script.set_one("CUDA_FOUND", cuda ? "TRUE" : "FALSE");
  script.set_one("CUDA_ROOT", cuda ? cuda->toolkit.root.string() : "");
  script.set_one("CUDA_VERSION", cuda ? major_minor(cuda->toolkit.version) : "");
  script.set_one("NVCC", cuda ? cuda->nvcc().path.string() : "");
  script.set_one("HOST_COMPILER", toolchain.host.path.string());
  script.set_one("MAX_COMPUTE_CAPABILITY", cuda ? dotted(ceiling_of(cuda->nvcc())) : "");
  script.set("ARCHITECTURES", cmake_names(cuda ? cuda->targets : Targets()));
  script.set("CUDART_LINK_FLAG", cuda ? cudart_usage(*cuda).flags() : Strings());
  script.set("CUDA_INCLUDE_DIRS",
             to_strings(cuda ? compile_usage({}, {cuda, toolchain.host, {}, {}}).system_include_dirs
                             : Paths()));

  // The rest is for the package itself.
  const CompileUsage usage = compile_usage(recipe, toolchain);
  script.set("SUMMARY", summary_lines(selection, driver));
  script.set_one("PINNED", toolchain.pinned);
  script.set_one("RESERVED_RUN_PATH", reserved_run_path());
  script.set("WARNINGS", selection.warnings);
  script.set_one("TOOLCHAIN_FILE", toolchain_file.string());
  script.set("OP_INCLUDE_DIRS", to_strings(usage.system_include_dirs));
  script.set("OP_DEFINITIONS", usage.definitions);
  script.set_one("OP_STANDARD", std::to_string(usage.standard));
  script.set_one("OP_MODULE_SUFFIX", toolchain.python ? toolchain.python->module_suffix : "");
  script.set_link("OP", link_usage(recipe, toolchain));
  script.set_link("CUDART", cuda ? cudart_usage(*cuda) : LinkUsage());
  script.set("EDITOR_OPTIONS", cuda ? editor_options(*cuda) : Strings());
  script.set_one("LANGUAGE_RUNTIME",
                 cuda && cuda->shared_cudart &&
                         is_file(cuda->shared_cudart->path.parent_path() / "libcudart.so")
                     ? "Shared"
                     : "Static");
  script.set_one("LANGUAGE_FLAGS", cuda ? shell_line(language_options(*cuda)) : "");
  Strings names;
  for (const auto& [name, file] : available_libraries(toolchain)) {
    LinkUsage library;
    add_library(library, file);
    script.set_link("LIBRARY_" + name, library);
    names.push_back(name);
  }
  script.set("LIBRARY_NAMES", names);
  Paths watched = {toolchain.host.path};
  if (cuda) watched.push_back(cuda->nvcc().path);
  if (toolchain.framework) watched.push_back(toolchain.framework->root / "version.py");
  script.set("WATCHED", to_strings(watched));
  return script.text();
}

}  // namespace cudaop::core
