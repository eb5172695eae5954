#include "pipeline/meson.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "command/parse_command.hpp"
#include "command/render.hpp"
#include "discover/discover.hpp"
#include "pipeline/op_compile.hpp"
#include "pipeline/recorded_op.hpp"
#include "pipeline/resolve.hpp"
#include "pipeline/serve_compile.hpp"
#include "pipeline/toolkit_view.hpp"
#include "plan/given.hpp"
#include "plan/usage.hpp"

namespace cudaop::core {
namespace {

const std::string marker = "-DCUDAOP_DEPENDENCY_";

/// The folders are there for editors and for Meson's checks; the compiles would get them anyway.
std::string pkg_config_file(const std::string& name, const ConfiguredOp& op) {
  const Toolchain& toolchain = op.toolchain;
  std::string flags = marker + name;
  for (const auto& folder : compile_usage(op.recipe, toolchain).system_include_dirs) {
    if (is_plain_path(folder)) flags += " -isystem" + folder.string();
  }
  const Version version = toolchain.framework ? toolchain.framework->version
                          : toolchain.cuda    ? toolchain.cuda->toolkit.version
                                              : Version{};
  return "Name: cudaop-" + name +
         "\nDescription: What an op needs\nVersion: " + to_string(version) + "\nCflags: " + flags +
         "\nLibs: " + marker + name + "\n";
}

ConfiguredOp configured(Request request, FrameworkKind framework, const Toolchain& chosen,
                        const Search& search) {
  ConfiguredOp op{{}, chosen, request.arch_orders.empty()};
  op.recipe.framework = framework;
  op.recipe.cudart = request.cudart;
  op.recipe.cuda_optional = !chosen.cuda;
  if (framework == request.framework) op.recipe.stable_abi = request.stable_abi;
  if (framework == FrameworkKind::none) {
    op.toolchain.framework.reset();
    op.toolchain.python.reset();
  } else if (framework != request.framework) {
    request.framework = framework;
    request.stable_abi.reset();
    Machine machine = discover(request, search);
    op.toolchain = resolve(request, machine, search).toolchain;
  }
  return op;
}

/// Meson keeps the objects of FILE in FILE.p.
Path file_being_built(const Path& output) {
  for (Path folder = output.parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (folder.extension() == ".p") return folder.stem();
  }
  return output.filename();
}

void name_after(Recipe& recipe, const Path& file) {
  const std::string name = name_of(file);
  const std::string stem = name.substr(0, name.find('.'));
  const bool is_library = starts_with(name, "lib") && starts_with(name.substr(stem.size()), ".so");
  recipe.name = is_library ? stem.substr(3) : stem;
  recipe.python_module =
      !is_library && ends_with(name, ".so") && recipe.framework == FrameworkKind::torch;
  if (contains(name, ".abi3.")) recipe.abi3 = Version{3, 2};
}

Path link_record(const Path& library) { return library.string() + ".p/link.cudaop"; }

/// Takes the dependencies' macros out, and returns the name of the one that says most.
std::string take_dependency(Strings& words) {
  std::string name;
  for (const auto& word : std::exchange(words, {})) {
    const auto at = word.find(marker);
    if (at == std::string::npos) {
      words.push_back(word);
    } else if (name.empty() || name == "cudart") {
      name = word.substr(at + marker.size());
    }
  }
  return name;
}

}  // namespace

MesonSetUp set_up_meson(const Request& request, const Toolchain& chosen, const Context& context) {
  const Search search(context);
  MesonSetUp set_up;
  std::map<std::string, std::string> files;
  for (const auto framework : {FrameworkKind::none, FrameworkKind::torch, FrameworkKind::jax}) {
    const std::string name = framework == FrameworkKind::none ? "cudart" : to_string(framework);
    try {
      const ConfiguredOp op = configured(request, framework, chosen, search);
      files[name + ".json"] = serialize(op);
      files["cudaop-" + name + ".pc"] = pkg_config_file(name, op);
    } catch (const Error& error) {
      set_up.absent.push_back("no cudaop-" + name + ": " + split(error.cause(), "\n").at(0));
    }
  }
  Strings texts;
  for (const auto& file : files) texts.push_back(file.second);
  const Path parent = lasting_folder(search, context.working_folder / ".cudaop");
  set_up.folder = parent / ("meson-" + hash_list(texts).substr(0, 16));
  for (const auto& [name, text] : files) update_file(set_up.folder / name, text);
  if (chosen.cuda) {
    const Cuda seen = viewed(*chosen.cuda, parent);
    set_up.nvcc = language_options(seen);
    set_up.nvcc.insert(set_up.nvcc.begin(), seen.nvcc().path.string());
    set_up.programs = toolkit_programs(seen);
    set_up.programs.push_back(seen.nvcc().path);
  }
  if (!chosen.host.cpu.empty() && !contains(chosen.host.cpu, " ") &&
      chosen.host.cpu != native_cpu()) {
    set_up.cross_cpu = chosen.host.cpu;
    for (const std::string name : {"ar", "strip"}) {
      const Outcome answer =
          run(search.question({chosen.host.path.string(), "-print-prog-name=" + name}));
      if (const Path program = std::string(trim(answer.out)); program.is_absolute())
        set_up.binutils[name] = program.lexically_normal();
    }
  }
  return set_up;
}

Outcome serve_meson(const Path& folder, Strings command, const Context& context) {
  const Tool tool = tool_named(command.at(0)).value_or(Tool::host);
  const auto arguments_of = [&](const Strings& words) {
    return parse_options(tool, {words.begin() + 1, words.end()}, Values::nvcc_lists,
                         read_options_from_disk);
  };
  // Long commands come in a response file.
  if (tool == Tool::host && command.size() == 2 && command[1][0] == '@') {
    Strings words = {command[0]};
    for (const auto& argument : arguments_of(command).arguments) append(words, argument.words);
    if (contains(join(words, " "), marker)) command = words;
  }
  const std::string dependency = take_dependency(command);
  if (tool == Tool::host && dependency.empty()) return serve_compile(command, context).outcome;

  const Path op_file = folder / ((dependency.empty() ? "cudart" : dependency) + ".json");
  if (!is_file(op_file)) {
    throw Error(Failure::input, "the folder " + folder.string() + " of Meson's native file is gone",
                "run `cudaop probe --format meson` again, then `meson setup --wipe`");
  }
  ConfiguredOp op = read_configured_op(op_file);
  Options given = arguments_of(command).options();
  const Option* output = last_of(given, Meaning::output);
  if (tool == Tool::nvcc && last_of(given, Meaning::input) != nullptr) {
    // A device link drops the code for any target that it is not given.
    const Options compiled =
        last_of(given, Meaning::gpu_code) == nullptr ? recorded_gpu_code(given) : Options();
    Strings missing = missing_nvcc_options(given, op, compiled.empty());
    append(missing, render(tool, compiled));
    command.insert(command.begin() + 1, missing.begin(), missing.end());
  }
  if (dependency.empty() || output == nullptr) return serve_compile(command, context).outcome;

  const Path made = output->value;
  name_after(op.recipe, file_being_built(made));
  if (last_of(given, Meaning::product) != nullptr ||
      last_of(given, Meaning::other_job) != nullptr) {
    append(command, missing_compile_options(tool, given, op));
    return {Outcome::End::exited, 0, compile_for_op({tool, command, op, op_file}, context)};
  }
  if (tool == Tool::nvcc) command[0] = op.toolchain.cuda->nvcc().path.string();
  append(command, missing_link_options(tool, given, op));
  Outcome outcome = run_through({}, command, context);
  take_options(given, Meaning::output);
  if (outcome.ok() && is_folder(link_record(made).parent_path()))
    record_link(link_record(made), op_file, tool, given, context.environment);
  return outcome;
}

Provenance op_built_by_meson(const Path& library) {
  Recipe named;
  name_after(named, library);
  Provenance op = recorded_op(link_record(library), named.name, BuildType::none);
  name_after(op.recipe, library);
  return op;
}

}  // namespace cudaop::core
