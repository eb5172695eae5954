#include "front/meson/meson.hpp"

#include "arch/arch_list.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "command/parse_command.hpp"
#include "discover/discover.hpp"
#include "front/depfiles.hpp"
#include "front/launcher/launcher.hpp"
#include "front/op_compile.hpp"
#include "front/recorded_op.hpp"
#include "front/view/choices.hpp"
#include "plan/given.hpp"
#include "plan/usage.hpp"
#include "toolchain/resolve.hpp"
#include "toolchain/toolkit_view.hpp"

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

/// The name of the dependency that says most, of those whose macros are in the line.
std::string dependency_in(const CommandLine& line) {
  std::string name;
  for (const auto& word : line.opened) {
    if (const auto found = line_after(word, marker); found && (name.empty() || name == "cudart"))
      name = *found;
  }
  return name;
}

Edit<CommandLine> drop_markers() {
  return {"drop the dependency's macro", "it only tells CudaOp that this is an op",
          [](CommandLine& line) {
            line.remove([](const Option& one) { return contains(one.value, marker.substr(2)); });
          }};
}

/// A device link drops the code for any target that it is not given.
Edit<CommandLine> add_compiled_targets(const Options& compiled) {
  return {"add the targets", "the objects were compiled for these",
          [=](CommandLine& line) { line.add_first(compiled); }};
}

CommandLine parse_meson_command(const Strings& command, const Environment& environment) {
  const Tool tool = tool_named(command.at(0)).value_or(Tool::host);
  return contains(join(command, " "), marker)
             ? parse_op_command(tool, command, environment)
             : parse_command_line(tool, command, environment, read_options_from_disk);
}

/// The native or cross file of this build folder that names `folder`; empty if that is not known.
/// Meson keeps the compilers of its first setup, so this throws if the file now names another.
Path own_machine_file(const Path& folder) {
  Path rewritten;
  for (const auto& line : split(read_file("meson-private/cmd_line.txt").value_or(""), "\n")) {
    if (!starts_with(line, "native_file") && !starts_with(line, "cross_file")) continue;
    for (const auto& file : split(line, contains(line, "\"") ? "\"" : "'")) {
      const std::string text = is_file(file) ? read_file(file).value_or("") : "";
      if (contains(text, name_of(folder))) return file;
      if (contains(text, "--ops=")) rewritten = file;
    }
  }
  if (rewritten.empty()) return {};
  throw Error(Failure::input,
              rewritten.string() +
                  " has changed, but Meson keeps the toolchain and GPUs of its first setup",
              "meson setup --wipe " + shell_quote(absolute_path(".").string()));
}

/// The native file holds the targets, so the --arch of a `cudaop run` around the build cannot
/// count.
void refuse_other_targets(const ConfiguredOp& op, const Environment& environment) {
  const ViewTargets ordered = view_targets(environment);
  if (!ordered.narrows || !op.toolchain.cuda) return;
  const Targets& own = op.toolchain.cuda->targets;
  if (architectures_of(parse_arch_list(ordered.list).targets) == architectures_of(own)) return;
  throw Error(Failure::input,
              "--arch asks for " + ordered.list + ", but Meson's native file is for " +
                  join(cmake_names(own), ";"),
              "write the file again with `cudaop probe --format meson` and that --arch, then run "
              "`meson setup --wipe`");
}

Outcome serve(const CommandLine& line, const Path& folder, const Context& context) {
  const std::string dependency = dependency_in(line);
  if (line.tool == Tool::host && dependency.empty()) return stand_in(line, {}, context).outcome;

  const Path op_file = folder / ((dependency.empty() ? "cudart" : dependency) + ".json");
  if (!is_file(op_file)) {
    throw Error(Failure::input, "the folder " + folder.string() + " of Meson's native file is gone",
                "run `cudaop probe --format meson` again, then `meson setup --wipe`");
  }
  ConfiguredOp op = read_configured_op(op_file);
  const bool for_op = !dependency.empty() && line.has(Meaning::output);
  const bool compiles = line.has(Meaning::product) || line.has(Meaning::other_job);
  Edits<CommandLine> edits = {drop_markers()};
  if (line.tool == Tool::nvcc && line.has(Meaning::input)) {
    refuse_other_targets(op, context.environment);
    const Options compiled =
        line.has(Meaning::gpu_code) ? Options() : recorded_gpu_code(line.options());
    edits.push_back(compiled.empty() ? add_targets(op) : add_compiled_targets(compiled));
    if (!for_op || !compiles)
      edits.push_back(
          fit_toolchain(op.toolchain, for_op ? op.toolchain.cuda->nvcc().path : line.program));
  }
  if (!for_op) return stand_in(edited(line, edits, context.log), {}, context).outcome;

  const Link given = link_in(edited(line, {drop_markers()}, Log{Log::Level::silent}));
  name_after(op.recipe, file_being_built(given.output));
  edits.push_back(compiles ? add_compile_usage(op) : add_link_usage(op));
  if (compiles) return compile_for_op(edited(line, edits, context.log), op, op_file, context);

  Link link = link_in(edited(line, edits, context.log));
  link.toolkit = toolkit_of(op.toolchain);
  Outcome outcome = Engine({.checks_symbols = false}, context).run(link).outcome;
  if (is_folder(link_record(given.output).parent_path()))
    record_link(link_record(given.output), op_file, given, context.environment);
  return outcome;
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

Outcome serve_meson(const Path& folder, const Strings& command, const Context& context) {
  const CommandLine line = parse_meson_command(command, context.environment);
  const Path native_file = own_machine_file(folder);
  Outcome outcome = serve(line, folder, context);
  if (!outcome.ok()) return outcome;
  if (!native_file.empty()) add_prerequisite(line, native_file);
  follow_fast_compile(line, context);
  if (line.tool == Tool::nvcc && line.has(Meaning::product))
    note_output(link_in(line).output, Made::by_nvcc, context);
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
