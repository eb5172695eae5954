#include "front/cmake/language.hpp"

#include "base/files.hpp"
#include "base/hash.hpp"
#include "cache/key.hpp"
#include "command/render.hpp"
#include "discover/facts.hpp"
#include "plan/editor.hpp"
#include "plan/nvcc.hpp"
#include "plan/usage.hpp"
#include "toolchain/toolkit_view.hpp"

namespace cudaop::core {
namespace {

/// What the detection reads of the project, apart from CMAKE_CUDA_*.
const Strings read_variables = {"CMAKE_AR",
                                "CMAKE_RANLIB",
                                "CMAKE_LINKER",
                                "CMAKE_LINKER_TYPE",
                                "CMAKE_EXE_LINKER_FLAGS",
                                "CMAKE_TRY_COMPILE_CONFIGURATION",
                                "CMAKE_TRY_COMPILE_TARGET_TYPE"};

/// With one of these, the detection runs code of the project's, or for another machine.
const Strings doubtful_variables = {"CMAKE_CROSSCOMPILING",
                                    "CMAKE_TOOLCHAIN_FILE",
                                    "CMAKE_SYSROOT",
                                    "CMAKE_SYSROOT_COMPILE",
                                    "CMAKE_SYSROOT_LINK",
                                    "CMAKE_TRY_COMPILE_PLATFORM_VARIABLES",
                                    "CMAKE_USER_MAKE_RULES_OVERRIDE",
                                    "CMAKE_USER_MAKE_RULES_OVERRIDE_CUDA"};

/// The modules that the detection runs, relative to one folder of modules.
Strings detection_modules(const Path& folder) {
  Strings names;
  for (const std::string part : {"", "Compiler/", "Internal/", "CUDA/", "Platform/"}) {
    for (const auto& name : list_folder(folder / part)) {
      const bool general = starts_with(name, "CMakeDetermineCompiler") ||
                           starts_with(name, "CMakeParseImplicit") || name == "NVIDIA.cmake";
      const bool for_cuda = contains(name, "CUDA") && (!part.empty() || starts_with(name, "CMake"));
      if (general || for_cuda || part == "CUDA/") names.push_back(part + name);
    }
  }
  return names;
}

bool is_in_doubt(const Description& project) {
  const Strings folders = project.list("CMAKE_MODULE_PATH");
  // Without another language, the detection also finds the archiver and its like.
  return !project.flag("CMAKE_RANLIB") ||
         std::ranges::any_of(doubtful_variables,
                             [&](const auto& name) { return project.flag(name); }) ||
         std::ranges::any_of(folders,
                             [](const auto& folder) { return !detection_modules(folder).empty(); });
}

/// The project in which CMake detects the compiler.
std::string detection_project(const Description& project, const Toolchain& toolchain,
                              const Cuda& cuda) {
  std::string text = "cmake_minimum_required(VERSION 3.25...4.1)\nproject(detection NONE)\n";
  const auto set = [&](const std::string& name, const Strings& items) {
    Strings escaped;
    for (const auto& item : items) escaped.push_back(cmake_escaped(item));
    text += "set(" + name + " \"" + join(escaped, ";") + "\")\n";
  };
  // These are set below, or only give targets their properties.
  static const Strings passed_over = {
      "COMPILER",        "HOST_COMPILER",         "ARCHITECTURES",
      "STANDARD",        "STANDARD_REQUIRED",     "COMPILER_LAUNCHER",
      "EXTENSIONS",      "VISIBILITY_PRESET",     "SEPARABLE_COMPILATION",
      "RUNTIME_LIBRARY", "RESOLVE_DEVICE_SYMBOLS"};
  const std::string prefix = "CMAKE_CUDA_";
  for (const auto& name : project.keys()) {
    // CMake itself caches the flags of each build type, and the detection reads none but these.
    const bool unread = starts_with(name, "CMAKE_CUDA_FLAGS_") && !ends_with(name, "_INIT") &&
                        project.one("CMAKE_TRY_COMPILE_CONFIGURATION").empty();
    if (has(read_variables, name) ||
        (starts_with(name, prefix) && !has(passed_over, name.substr(prefix.size())) && !unread))
      set(name, project.list(name));
  }
  set("CMAKE_CUDA_COMPILER", {cuda.nvcc().path.string()});
  set("CMAKE_CUDA_HOST_COMPILER", {toolchain.host.path.string()});
  set("CMAKE_CUDA_ARCHITECTURES", {"OFF"});
  return text + "enable_language(CUDA)\n";
}

std::string key_of_detection(const Description& project, const std::string& text,
                             const Toolchain& toolchain, const Driver& driver,
                             const Environment& environment) {
  Strings parts = {
      text,
      project.one("CMAKE_VERSION"),
      project.one("CMAKE_GENERATOR"),
      toolchain.cuda->toolkit.identity,
      toolchain.host.identity,
      hash_tool_variables(Tool::nvcc,
                          {"CUDAFLAGS", "LDFLAGS", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS",
                           "CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH", "LIBRARY_PATH"},
                          environment)};
  // A distribution may patch the modules and keep the version.
  const Path modules = Path(project.one("CMAKE_ROOT")) / "Modules";
  for (const auto& name : detection_modules(modules))
    parts.push_back(hash_file(modules / name).value_or(""));
  parts.push_back(stamp_of(find_program("ld", environment.paths("PATH")).value_or("")));
  // The answer holds what "native" stands for.
  for (const auto& gpu : driver.gpus) parts.push_back(compact(gpu.capability));
  return hash_list(parts);
}

std::string detect(const Description& project, const std::string& text, Process cmake,
                   const Context& context) {
  context.log.detail("having CMake detect the CUDA compiler");
  const TemporaryFolder folder(context.temporary_folder);
  write_file(folder.path() / "CMakeLists.txt", text);
  cmake.command = {project.one("CMAKE_COMMAND"), "-S" + folder.path().string(),
                   "-B" + (folder.path() / "build").string(), "-G" + project.one("CMAKE_GENERATOR"),
                   "-DCMAKE_MAKE_PROGRAM=" + project.one("CMAKE_MAKE_PROGRAM")};
  const Outcome outcome = run(cmake);
  const std::string answer = read_file(folder.path() / "build/CMakeFiles" /
                                       project.one("CMAKE_VERSION") / "CMakeCUDACompiler.cmake")
                                 .value_or("");
  const bool whole = outcome.ok() && !contains(outcome.out, "- failed");
  return whole && !contains(answer, folder.path().string()) ? answer : "";
}

/// What nvcc needs, beyond the path of its host compiler, to build a program for the toolchain.
Strings detection_options(const Toolchain& toolchain) {
  Options options = missing_toolchain_options(toolchain, {});
  take_options(options, Meaning::host_compiler);
  const Cuda& cuda = *toolchain.cuda;
  if (has(cuda.prepend, "-allow-unsupported-compiler"))
    options.push_back(option(Tool::nvcc, "-allow-unsupported-compiler"));
  if (!cuda.toolkit.libraries.contains("cudart_static"))
    options.push_back(option(Tool::nvcc, "--cudart", "shared"));
  Strings words = render(Tool::nvcc, options);
  append(words, language_options(cuda));
  return words;
}

}  // namespace

std::string detection_variables() {
  return "CMAKE_(CUDA_.*|VERSION|GENERATOR|ROOT|COMMAND|MAKE_PROGRAM|MODULE_PATH)|" +
         join(read_variables, "|") + "|" + join(doubtful_variables, "|");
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

std::string editor_rule(const Cuda& cuda, const Path& own_headers) {
  return "<CMAKE_CXX_COMPILER> <DEFINES> <INCLUDES> <FLAGS> " +
         shell_line(clang_cuda_options(cuda.toolkit, own_headers)) + " -o <OBJECT> -c <SOURCE>";
}

CMakeLanguage prepare_cmake_language(const Description& project, const Toolchain& toolchain,
                                     const Driver& driver, const Search& search) {
  const Path own = Path(project.one("CMAKE_BINARY_DIR")) / "CMakeFiles/cudaop";
  CMakeLanguage language;
  language.cuda = viewed(*toolchain.cuda, lasting_folder(search, own));
  Toolchain seen = toolchain;
  seen.cuda = language.cuda;
  language.detection_flags = shell_line(detection_options(seen));

  Process cmake = search.context.process({});
  cmake.time_limit = 20 * search.time_limit;
  auto& variables = cmake.environment.variables;
  for (auto one = variables.begin(); one != variables.end();) {
    const bool obeyed = starts_with(one->first, "CMAKE_") || one->first == "CUDAARCHS" ||
                        one->first == "CUDAHOSTCXX" || one->first == "MAKEFLAGS";
    one = obeyed ? variables.erase(one) : std::next(one);
  }
  variables["NVCC_APPEND_FLAGS"] += " " + language.detection_flags;
  const std::string text = detection_project(project, toolchain, language.cuda);
  language.key = key_of_detection(project, text, toolchain, driver, cmake.environment);
  if (is_in_doubt(project) || search.facts_folder.empty()) return language;

  const Fact fact(search, {"cmake", language.key});
  language.detected = fact.recall<std::string>().value_or("");
  if (language.detected.empty()) {
    language.detected = detect(project, text, cmake, search.context);
    if (!language.detected.empty()) fact.remember(language.detected, {});
  }
  return language;
}

}  // namespace cudaop::core
