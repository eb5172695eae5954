#include "front/view/environment.hpp"

#include "arch/arch_list.hpp"
#include "base/cache_folder.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "discover/discover.hpp"
#include "discover/fetched.hpp"
#include "discover/frameworks.hpp"
#include "front/view/choices.hpp"
#include "model/view.hpp"
#include "op/fast_compile.hpp"
#include "plan/usage.hpp"
#include "toolchain/toolkit_view.hpp"

namespace cudaop::core {
namespace {

using Variables = std::map<std::string, std::string>;

/// CC, else the C compiler that belongs to the C++ one.
Strings c_compiler_beside(const HostCompiler& host, const Search& search) {
  if (const auto named = search.environment.get("CC")) {
    ProgramSetting given = parse_program_setting(*named, search);
    given.options.insert(given.options.begin(), given.program.string());
    if (given.found) return given.options;
  }
  std::string name = name_of(host.path);
  for (const auto& [cxx, c] : {std::pair("clang++", "clang"), {"g++", "gcc"}, {"c++", "cc"}})
    name = replace_all(name, cxx, c);
  Paths folders = {host.path.parent_path(), real_path(host.path).parent_path()};
  append(folders, search.environment.paths("PATH"));
  return {find_program(name, folders).value_or(name).string()};
}

Path folder_of_views(const Search& search) {
  const Path spare =
      search.context.temporary_folder / ("cudaop-views-" + std::to_string(::geteuid()));
  Path parent = lasting_folder(search, spare);
  if (parent != spare) return parent;
  auto trouble = prepare_cache_folder(spare, search.environment);
  if (!trouble) trouble = why_untrusted(spare, search.environment);
  if (trouble)
    throw Error(Failure::cache, *trouble, "set CUDAOP_CACHE_DIR to a folder of your own");
  return parent;
}

/// The names under which builds know the C and the C++ compiler. torch reads the family from them.
std::pair<std::string, std::string> compiler_names(const HostCompiler& host) {
  if (host.family == CompilerFamily::clang) return {"clang", "clang++"};
  return {"gcc", "g++"};
}

View make_view(const Toolchain& toolchain, const Driver& driver, const Search& search) {
  const Path parent = folder_of_views(search);
  const Cuda seen = viewed(*toolchain.cuda, parent);
  View view{{},
            toolchain,
            language_options(seen),
            c_compiler_beside(toolchain.host, search),
            toolchain.host.options};
  view.nvcc.insert(view.nvcc.begin(), seen.nvcc().path.string());
  view.cxx_compiler.insert(view.cxx_compiler.begin(), toolchain.host.path.string());
  view.toolchain.cuda->targets.clear();
  const std::string tool = own_executable().string();
  const auto& cudart = toolchain.cuda->shared_cudart;
  view.folder =
      parent /
      ("view-" + hash_list({tool, view.nvcc[0], shell_line(view.c_compiler),
                            shell_line(view.cxx_compiler), cudart ? cudart->path.string() : "",
                            toolchain.framework ? toolchain.framework->root.string() : ""})
                     .substr(0, 16));
  fill_view(view.folder, toolchain, driver);
  update_file(view_file(view.folder), view_text(view));
  const auto [c, cxx] = compiler_names(toolchain.host);
  for (const std::string& name : Strings{"nvcc", "cc", "c++", c, cxx}) {
    update_script(view.bin() / name,
                  "#!/bin/sh\nexec " +
                      shell_line({tool, "compile", "--view=" + view.folder.string(), name}) +
                      " \"$@\"\n");
  }
  return view;
}

/// Puts `first` at the head of a list of folders, and takes out those of other views.
std::string leading_with(Strings first, const std::string& variable, const Path& views,
                         const Environment& environment) {
  for (const auto& folder : environment.paths(variable)) {
    if (!is_within(folder.string(), views.string())) add_once(first, folder.string());
  }
  return join(first, ":");
}

void add_places(Variables& variables, const View& view, const Context& context) {
  const Environment& environment = context.environment;
  const auto [c, cxx] = compiler_names(view.toolchain.host);
  const std::string root = view.folder.string();
  variables = {{view_variable, root},
               {"CUDA_HOME", root},
               {"CUDA_PATH", root},
               {"CUDA_NVCC_EXECUTABLE", (view.bin() / "nvcc").string()},
               {"CC", (view.bin() / c).string()},
               {"CXX", (view.bin() / cxx).string()}};
  // These would lead a build past the view.
  const std::string nvcc = (view.bin() / "nvcc").string();
  for (const auto& [name, value] : Variables{{"CUDA_ROOT", root},
                                             {"CUDAToolkit_ROOT", root},
                                             {"CUDACXX", nvcc},
                                             {"PYTORCH_NVCC", nvcc}}) {
    if (environment.get(name)) variables[name] = value;
  }
  // The build's compilers run in other folders.
  if (const auto trace = environment.get("CUDAOP_TRACE"))
    variables["CUDAOP_TRACE"] = absolute_path(*trace).string();
  const Path views = view.folder.parent_path();
  variables["PATH"] = leading_with({view.bin().string()}, "PATH", views, environment);
  for (const auto& folder : fetched_programs(context)) {
    if (!has(environment.paths("PATH"), folder)) variables["PATH"] += ":" + folder.string();
  }
  // CMake writes no run path for a folder that the linker searches by itself.
  Strings libraries = {root + "/lib64", root + "/lib64/stubs"};
  if (is_within(view.nvcc[0], views.string()))
    libraries.push_back((Path(view.nvcc[0]).parent_path().parent_path() / "lib64").string());
  variables["LIBRARY_PATH"] = leading_with(libraries, "LIBRARY_PATH", views, environment);
}

/// The view's compilers cache by themselves, and run CUDAOP_LAUNCHER on the real command.
void keep_out_other_caches(Variables& variables, const Environment& environment) {
  if (!environment.get("CCACHE_DISABLE")) variables["CCACHE_DISABLE"] = ccache_disabled_for_view;
  variables["TORCH_NO_COMPILER_WRAPPER"] = "1";
}

/// setuptools skips an extension whose sources are old, whatever has happened to its headers.
void make_setuptools_compile(Variables& variables, const View& view,
                             const Environment& environment) {
  const Path file = view.folder.parent_path() / "setuptools.cfg";
  update_file(file, "[build_ext]\nforce = 1\n\n[build_clib]\nforce = 1\n");
  if (environment.get("DIST_EXTRA_CONFIG").value_or(file.string()) == file)
    variables["DIST_EXTRA_CONFIG"] = file.string();
}

/// torch has no word for PTX without machine code, and refuses an architecture that is not in its
/// list. The nearest older one stands in for that, and the view's nvcc puts the right one back.
std::string torch_spelling(const Targets& targets, const Framework& torch) {
  const std::vector<Arch> known = architectures_of_torchs_builder(torch);
  Strings names;
  for (const Target target : targets) {
    Arch named = target.arch;
    for (const Arch arch : has(known, named) ? std::vector<Arch>() : known) {
      if (arch.suffix == 0 && arch.number <= target.arch.number) named = arch;
    }
    add_once(names, dotted(named) + (has(targets, Target{target.arch, Code::ptx}) ? "+PTX" : ""));
  }
  return join(names, ";");
}

/// Without them, these JIT builders would ask the GPU.
Variables lists_for_jit_builders(const Targets& targets) {
  Strings plain;
  Strings specific;
  for (const Arch arch : architectures_of(targets)) {
    add_once(plain, dotted(arch));
    // FlashInfer's kernels for these use the instructions of that GPU alone.
    add_once(specific,
             dotted(arch.major() >= 9 && arch.suffix == 0 ? Arch{arch.number, 'a'} : arch));
  }
  return {{"TVM_FFI_CUDA_ARCH_LIST", join(plain, " ")},
          {"FLASHINFER_CUDA_ARCH_LIST", join(specific, " ")}};
}

void add_targets(BuildEnvironment& build, const Request& request, const Machine& machine,
                 const Environment& environment) {
  Variables& variables = build.variables;
  const Targets& targets = build.selection.toolchain.cuda->targets;
  const bool ordered = !request.arch_orders.empty() && !build.selection.portable_targets;
  if (!request.arch_orders.empty() && !ordered)
    build.notes.push_back(request.arch_orders[0].said() + " narrows nothing, as no GPU is visible");
  const ViewTargets policy{join(cmake_names(targets), ";"), ordered};
  variables[view_targets_variable] = policy.text();

  if (targets.empty()) return;
  if (ordered) {
    variables["CUDAARCHS"] = join(short_cmake_names(targets), ";");
    // They would hand a wheel that they had kept to an install for other GPUs.
    for (const char* name : {"PIP_NO_CACHE_DIR", "UV_NO_CACHE"}) {
      if (!environment.get(name)) variables[name] = "1";
    }
  }
  const bool no_gpu = machine.driver.gpus.empty();
  const Variables earlier =
      lists_for_jit_builders(parse_arch_list(view_targets(environment).list).targets);
  for (const auto& [name, list] : lists_for_jit_builders(targets)) {
    const auto given = environment.get(name);
    if (ordered || given == earlier.at(name) || (no_gpu && !given)) variables[name] = list;
  }
  if (request.framework != FrameworkKind::torch) return;
  // Some packages take this variable for leave to narrow their list, so it is set only where torch
  // would fail or disobey without it.
  if (ordered || no_gpu || environment.get("TORCH_CUDA_ARCH_LIST"))
    variables["TORCH_CUDA_ARCH_LIST"] =
        torch_spelling(targets, *build.selection.toolchain.framework);
  // With no GPU in sight, many would silently leave their kernels out.
  if (no_gpu && !environment.get("FORCE_CUDA")) variables["FORCE_CUDA"] = "1";
}

/// The interpreter that a command installs for, or without a command the active one.
std::optional<Path> python_of_command(const Strings& command, const Environment& environment) {
  const std::string name = command.empty() ? "" : name_of(command[0]);
  const Paths path = environment.paths("PATH");
  const auto program = command.empty() ? std::nullopt : find_program(command[0], path);
  if (program && starts_with(name, "python")) return absolute_path(*program);
  Paths folders;
  if (program && starts_with(name, "pip")) folders.push_back(absolute_path(*program).parent_path());
  for (std::size_t i = 1; name == "uv" && i < command.size(); ++i) {
    const bool apart = command[i - 1] == "--python" || command[i - 1] == "-p";
    const Path given =
        apart ? command[i] : std::string(line_after(command[i], "--python=").value_or(""));
    if (is_program(given)) return absolute_path(given);
    if (is_folder(given)) folders.push_back(absolute_path(given) / "bin");
  }
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const auto prefix = environment.get(variable)) folders.push_back(Path(*prefix) / "bin");
  }
  if (name == "uv") folders.push_back(absolute_path(".venv/bin"));
  return find_program("python3", folders);
}

BuildEnvironment prepare(Request request, bool find_framework, const Context& context) {
  const Search search(context);
  BuildEnvironment build;
  Machine machine =
      find_framework ? discover_with_any_framework(request, search) : discover(request, search);
  if (const auto reason = reason_to_step_aside(request, machine)) {
    build.notes = {"stepping aside, " + *reason};
    return build;
  }
  put_frameworks_hint_first(request);
  // A setup.py that calls activate() must not undo the `cudaop run --arch` around it.
  if (const auto outer = view_targets(context.environment);
      outer.narrows && request.arch_orders.empty())
    request.arch_orders = {{view_targets_variable, outer.list}};
  build.selection = resolve(request, machine, search);
  for (const auto& warning : build.selection.warnings) build.notes.push_back("warning: " + warning);
  warn_of_fast_compile(context);
  // C must be compiled for the same system as C++.
  Context for_view = context;
  if (lies_in_any(build.selection.toolchain.host.path, {folder_of_downloads(context)}))
    for_view.environment.variables.erase("CC");
  const View view = make_view(build.selection.toolchain, machine.driver, Search(for_view));
  add_places(build.variables, view, context);
  keep_out_other_caches(build.variables, context.environment);
  make_setuptools_compile(build.variables, view, context.environment);
  add_targets(build, request, machine, context.environment);
  build.view = view;
  return build;
}

}  // namespace

std::optional<std::string> reason_to_step_aside(const Request& request, const Machine& machine) {
  if (request.cuda_off) return "because of " + request.cuda_off->said();
  const auto& framework = machine.framework;
  if (!framework || framework->kind != FrameworkKind::torch || framework->cuda.known())
    return std::nullopt;
  const bool rocm = is_file(framework->root / "lib/libtorch_hip.so");
  return "since torch " + to_string(framework->version) + " is built for " +
         (rocm ? "ROCm" : "the CPU alone");
}

BuildEnvironment environment_for_clean_build(const Request& request, const Context& context) {
  return prepare(request, /*find_framework=*/false, context);
}

BuildEnvironment prepare_build_environment(const ToolchainOptions& options, const Strings& command,
                                           const Context& context) {
  Recipe recipe{.name = "package", .with_cuda = true};
  Request request = options.request(recipe, context);
  if (const auto python = python_of_command(command, context.environment);
      python && !request.python)
    request.python = Setting{"--python", python->string()};
  BuildEnvironment build = prepare(request, /*find_framework=*/options.framework.empty(), context);
  for (const auto& note : build.notes) context.log.note(note);
  if (!build.view) return build;

  Environment inside = context.environment;
  inside.variables[view_targets_variable] = build.variables[view_targets_variable];
  Paths folders = {real_path(".")};
  for (const auto& word : command) {
    if (is_folder(word)) folders.push_back(real_path(word));
  }
  outdate_other_choices(*build.view, inside, folders);
  // `cudaop.activate()` gives its search path, and its variables end with its process.
  if (command.empty() && request.python_path.empty()) note_shell(*build.view, inside);
  return build;
}

}  // namespace cudaop::core
