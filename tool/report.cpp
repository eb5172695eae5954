#include "report.hpp"

#include "answer.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "plan/usage.hpp"
#include "select/architectures.hpp"

namespace cudaop::core {
namespace {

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
    json["framework"] = {{"name", to_string(framework->kind)},
                         {"version", framework->version},
                         {"root", framework->root},
                         {"cuda", release_or_null(framework->cuda)},
                         {"cxx11_abi", framework->cxx11_abi},
                         {"cxx_standard", framework->standard},
                         {"include_dirs", framework->include_dirs}};
  }
  static const Strings states = {"absent", "stub", "broken", "working", "not asked"};
  json["driver"] = {{"state", states.at(static_cast<std::size_t>(driver.state))},
                    {"path", driver.path},
                    {"cuda_version", release_or_null(driver.version)}};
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

std::string probe_meson(const Toolchain& toolchain, const MesonSetUp& set_up) {
  // Machine files know no escapes, so a quote needs the long form of strings.
  const auto text = [](const std::string& value) {
    return contains(value, "'") ? "'''" + value + "'''" : "'" + value + "'";
  };
  const auto list = [&](Strings items, const Strings& more = {}) {
    append(items, more);
    for (auto& item : items) item = text(item);
    return "[" + join(items, ", ") + "]";
  };
  const std::string tool = own_executable().string();
  const Strings launcher = {tool, "compile", "--ops=" + set_up.folder.string()};
  Strings host = toolchain.host.options;
  host.insert(host.begin(), toolchain.host.path.string());
  Strings lines = {"# After writing this file again, run `meson setup --wipe`."};
  for (const auto& reason : set_up.absent) lines.push_back("# " + reason);
  append(lines, {"[binaries]", "cudaop = " + text(tool), "cpp = " + list(launcher, host)});
  if (toolchain.cuda) lines.push_back("cuda = " + list(launcher, set_up.nvcc));
  for (const auto& program : set_up.programs)
    lines.push_back(name_of(program) + " = " + text(program.string()));
  for (const auto& [name, program] : set_up.binutils)
    lines.push_back(name + " = " + text(program.string()));
  // The option pkg_config_path would hide the variable. Meson renamed this key in 1.3.
  const std::string search = "PKG_CONFIG_PATH=\"$0:$PKG_CONFIG_PATH\" exec pkg-config \"$@\"";
  for (const std::string key : {"pkg-config", "pkgconfig"})
    lines.push_back(key + " = " + list({"sh", "-c", search, set_up.folder.string()}));
  if (const std::string& cpu = set_up.cross_cpu; !cpu.empty()) {
    append(lines, {"", "[host_machine]", "system = 'linux'",
                   "cpu_family = " + text(cpu == "ppc64le" ? "ppc64" : cpu), "cpu = " + text(cpu),
                   "endian = 'little'"});
  }
  if (const auto& cuda = toolchain.cuda) {
    append(lines, {"", "[properties]", "cudaop_cuda_root = " + text(cuda->toolkit.root.string()),
                   "cudaop_architectures = " + list(cmake_names(cuda->targets))});
  }
  return join(lines, "\n") + "\n";
}

}  // namespace cudaop::core
