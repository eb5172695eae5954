#include "front/cmake/probe.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/parallel.hpp"
#include "command/render.hpp"
#include "discover/discover.hpp"
#include "front/cmake/kept_environment.hpp"
#include "front/view/choices.hpp"
#include "op/plan_op.hpp"
#include "plan/usage.hpp"
#include "toolchain/resolve.hpp"

namespace cudaop::core {
namespace {

/// CMake keeps the options that belong to the compiler apart from its path.
std::string project_compiler(const Description& question) {
  Strings words = question.list("CMAKE_CXX_COMPILER");
  if (words.empty()) return {};
  append(words, shell_words(question.one("CMAKE_CXX_COMPILER_ARG1")));
  for (const auto& [option, value] :
       {std::pair("CMAKE_CXX_COMPILE_OPTIONS_TARGET", "CMAKE_CXX_COMPILER_TARGET"),
        {"CMAKE_CXX_COMPILE_OPTIONS_SYSROOT", "CMAKE_SYSROOT"}}) {
    if (question.flag(option) && question.flag(value))
      words.push_back(question.one(option) + question.one(value));
  }
  return join(words, ";");
}

/// As its variable was when the op was added, else as the op's folder left it.
std::string early_or_late(const Description& question, const std::string& name) {
  return question.all(name).empty() ? question.one("late_" + name) : question.one(name);
}

/// The options that can be read while the project is configured.
Options readable_options(const Strings& words) {
  return options_where(parse_options(Tool::nvcc, words).options(), [](const Option& one) {
    return one.tool() == Tool::nvcc && !contains(one.value, "$<") &&
           (one.meaning() == Meaning::plain || one.meaning() == Meaning::gpu_code ||
            one.meaning() == Meaning::host_compiler);
  });
}

Options project_flags(const Description& question) {
  std::string flags;
  const std::string for_type = "late_cmake_cuda_flags_" + question.one("CMAKE_BUILD_TYPE");
  for (const auto& key : question.keys()) {
    if (key == "late_CMAKE_CUDA_FLAGS" || lower_case(key) == lower_case(for_type))
      flags += " " + question.one(key);
  }
  return readable_options(shell_words(flags));
}

/// What the project says of the target's runtime in CMake's own terms, unless CudaOp's beat that.
std::string runtime_library(const Description& question, const Options& flags) {
  std::string named = question.one("CUDA_RUNTIME_LIBRARY");
  if (!named.empty() || question.flag("CUDART") || question.flag("CUDAOP_CUDART")) return named;
  named = question.one("CMAKE_CUDA_RUNTIME_LIBRARY");
  for (const auto& one : flags) {
    if (named.empty() && one.is(Tool::nvcc, "--cudart")) named = one.value;
  }
  return named;
}

Settings settings_in(const Description& question, const std::string& runtime) {
  // A target's property hides the keyword, which hides the variables.
  const std::string own_list =
      question.all("CUDA_ARCHITECTURES").empty() ? "ARCHITECTURES" : "CUDA_ARCHITECTURES";
  Settings settings = {{own_list, question.one(own_list)},
                       runtime.empty() ? Setting{"CUDART", question.one("CUDART")}
                                       : Setting{"CUDA_RUNTIME_LIBRARY", runtime}};
  for (const auto& known : known_settings()) {
    const std::string name = known.name;
    const bool hidden =
        (known.role == Role::arch_order && !settings[0].value.empty()) ||
        (known.role == Role::cudart_order && !settings[1].value.empty()) ||
        (name == "CMAKE_SYSTEM_PROCESSOR" && !question.flag("CMAKE_CROSSCOMPILING")) ||
        (name == "CUDAToolkit_BIN_DIR" && !question.flag("CUDAToolkit_FOUND"));
    const std::string value = name == "CMAKE_CXX_COMPILER" ? project_compiler(question)
                              : known.role == Role::python ? early_or_late(question, name)
                                                           : question.one(name);
    if (known.in_cmake() && !hidden && !ends_with(value, "NOTFOUND"))
      settings.push_back({name, value});
  }
  return settings;
}

Recipe recipe_in(const Description& question, Purpose purpose) {
  Recipe recipe;
  // One answer serves many ops, so it holds a stand-in for the name.
  recipe.name = "CUDAOP_OP_NAME";
  if (!question.all("FRAMEWORK").empty())
    recipe.framework = parse_framework(question.one("FRAMEWORK"), "the framework");
  if (!question.all("STABLE_ABI").empty())
    recipe.stable_abi = parse_stable_abi(question.one("STABLE_ABI"), "STABLE_ABI");
  if (!question.all("ABI3").empty()) recipe.abi3 = parse_abi3(question.one("ABI3"), "ABI3");
  recipe.python_module = question.flag("PYTHON_MODULE");
  recipe.cuda_optional = question.flag("CUDA_OPTIONAL");
  recipe.separable = question.flag("SEPARABLE");
  recipe.with_cuda =
      purpose != Purpose::op || question.flag("cuda_sources") || !question.all("CUDART").empty();
  recipe.cuda_options =
      spell(Tool::nvcc, readable_options(cmake_option_words(question.list("CUDA_OPTIONS"))));
  for (const auto& line : question.all("source")) {
    const auto first = line.find('|');
    const auto second = line.find('|', first + 1);
    recipe.sources.push_back({real_path(line.substr(second + 1)), line.substr(0, first),
                              line.substr(first + 1, second - first - 1)});
  }
  return recipe;
}

/// CMake builds the architectures in the flags beside those of its list, if it has one.
bool targets_yield(const Request& request, const Settings& settings) {
  const bool switched_off = std::ranges::any_of(settings, [](const Setting& one) {
    return ends_with(one.name, "CUDA_ARCHITECTURES") && !one.value.empty() && !is_true(one.value);
  });
  return request.arch_orders.empty() &&
         (switched_off || std::ranges::none_of(request.arch_hints, [](const Setting& one) {
            return one.name == "CUDAARCHS";
          }));
}

/// On a toolchain never seen, CMake's detection runs beside the trial compile, and so is remembered
/// by the time an op asks for it.
Selection resolve_beside_detection(const Request& request, Machine& machine,
                                   const Description& question, const Search& search) {
  Selection selection = resolve(request, machine, search, Trials::presume);
  if (!awaits_trial(selection, machine)) return selection;
  const Toolchain presumed = selection.toolchain;
  const Driver driver = machine.driver;
  const bool wanted = question.flag("may_enable") && question.flag("CMAKE_CXX_COMPILER");
  parallel_for(wanted ? 2 : 1, 2, [&](std::size_t job) {
    if (job == 0) selection = resolve(request, machine, search);
    if (job == 1) prepare_cmake_language(question, presumed, driver, search);
  });
  return selection;
}

Strings foreign_link_dirs(const Description& question, const Toolchain& toolchain) {
  const Path own = toolkit_library_folder(toolchain) / "libcudadevrt.a";
  Strings foreign;
  for (const auto& name : question.list("CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES")) {
    const Path folder = name_of(name) == "stubs" ? Path(name).parent_path() : Path(name);
    if (real_path(folder / own.filename()) != real_path(own)) foreign.push_back(name);
  }
  return foreign;
}

CMakeAnswer answer(const Description& question, Purpose purpose, Recipe recipe,
                   const Context& context) {
  validate(recipe);
  CMakeAnswer result;
  result.purpose = purpose;
  Options flags = project_flags(question);
  std::string runtime = runtime_library(question, flags);
  if (lower_case(runtime) != "static" && lower_case(runtime) != "shared")
    result.projects_runtime = std::exchange(runtime, "");
  const Settings settings = settings_in(question, lower_case(runtime));

  const Options in_flags = take_options(flags, Meaning::gpu_code);
  const bool yield = targets_yield(request_for(recipe, settings, context.environment), settings);
  Options deciding = options_where(flags, [](const Option& one) {
    return one.meaning() == Meaning::host_compiler ||
           one.is(Tool::nvcc, "-allow-unsupported-compiler");
  });
  if (yield) append(deciding, in_flags);
  append(deciding, options_in(Tool::nvcc, recipe.cuda_options));
  recipe.cuda_options = spell(Tool::nvcc, deciding);
  Request request = request_for(recipe, settings, context.environment);
  if (purpose == Purpose::package || purpose == Purpose::early) request.need = CudaNeed::if_found;
  if (!in_flags.empty() && !request.arch_orders.empty() && request.need != CudaNeed::none) {
    request.warnings.push_back(
        "the -gencode or -arch options in CMAKE_CUDA_FLAGS are built beside " +
        request.arch_orders[0].said());
  }

  const Search search(context);
  Machine machine = discover(request, search);
  result.selection = resolve_beside_detection(request, machine, question, search);
  result.driver = machine.driver;
  const Toolchain& toolchain = result.selection.toolchain;
  if (toolchain.cuda && question.flag("may_enable") && purpose != Purpose::package)
    result.language = prepare_cmake_language(question, toolchain, machine.driver, search);

  recipe.with_cuda = !question.all("CUDART").empty();
  recipe.cudart = request.cudart;
  recipe.architectures =
      settings[0].value.empty() || !is_true(settings[0].value) ? "" : settings[0].value;
  recipe.separable = is_separable(recipe, toolchain);
  Recipe built = recipe;
  append(built.cuda_options, spell(Tool::nvcc, in_flags));
  result.notes = leave_out_unsupported(built, toolchain);
  recipe.definitions = built.definitions;
  result.op = {recipe, toolchain, yield, {}, foreign_link_dirs(question, toolchain)};
  for (const auto& source : recipe.sources) {
    if (std::ranges::none_of(built.sources,
                             [&](const Source& kept) { return kept.path == source.path; }))
      result.op.left_out.push_back(source.path);
  }
  return result;
}

CMakeAnswer answer_for(Purpose purpose, const Description& question, const Context& context) {
  const Recipe recipe = recipe_in(question, purpose);
  if (purpose != Purpose::early) return answer(question, purpose, recipe, context);
  // Its Python may not have been found yet. What is wrong for good is said when the op is complete.
  Recipe plain;
  plain.name = recipe.name;
  plain.with_cuda = true;
  for (const Recipe& attempt : {recipe, plain}) {
    try {
      return answer(question, purpose, attempt, context);
    } catch (const Error& error) {
      context.log.detail(error.what());
    }
  }
  return {purpose};
}

}  // namespace

std::string cmake_question_variables() {
  std::string names =
      "CUDAToolkit_FOUND|CMAKE_(BINARY_DIR|BUILD_TYPE|CXX_COMPILER_ARG1|CXX_COMPILER_TARGET|"
      "CUDA_FLAGS.*|CUDA_RUNTIME_LIBRARY|CUDA_IMPLICIT_LINK_DIRECTORIES|CXX_COMPILE_OPTIONS_TARGET|"
      "CXX_COMPILE_OPTIONS_SYSROOT)";
  for (const auto& known : known_settings()) {
    if (known.in_cmake()) names += std::string("|") + known.name;
  }
  return names;
}

CMakeAnswer answer_cmake(const Description& question, Context context) {
  static const Strings purposes = {"package", "language", "early", "op"};
  const auto purpose = static_cast<Purpose>(
      std::find(purposes.begin(), purposes.end() - 1, question.one("purpose")) - purposes.begin());
  const Path file = Path(question.one("CMAKE_BINARY_DIR")) / "CMakeFiles/cudaop/environment";
  if (purpose == Purpose::package) keep_choices(file, context.environment);
  Strings kept;
  for (const auto& setting : restore_choices(file, context.environment))
    kept.push_back(setting.said());
  const std::string note =
      "kept from an earlier configure, until `cmake --fresh`: " + join(kept, " ");
  try {
    CMakeAnswer result = answer_for(purpose, question, context);
    result.kept_choices = file;
    if (purpose == Purpose::package) note_output(file, Made::by_configure, context);
    if (!kept.empty()) result.notes.push_back(note);
    return result;
  } catch (const Error& error) {
    throw Error(error.kind(), error.cause() + (kept.empty() ? "" : "\n" + note), error.fix());
  }
}

}  // namespace cudaop::core
