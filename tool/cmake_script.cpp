#include "cmake_script.hpp"

#include "base/files.hpp"
#include "package/run_path.hpp"
#include "plan/usage.hpp"
#include "report.hpp"
#include "select/architectures.hpp"

namespace cudaop::core {
namespace {

class CMakeScript {
 public:
  void set(const std::string& name, const Strings& items) {
    Strings escaped;
    for (const auto& item : items) escaped.push_back(cmake_escaped(item));
    names_.push_back(name);
    text_ += "set(CudaOp_" + name + " \"" + join(escaped, ";") + "\")\n";
  }
  void set_one(const std::string& name, const std::string& value) { set(name, {value}); }
  /// For a value that is no list.
  void set_text(const std::string& name, const std::string& value) {
    text_ += "set(CudaOp_" + name + " [=======[\n" + value + "]=======])\n";
  }
  void set_link(const std::string& name, const LinkUsage& usage) {
    set(name + "_OPTIONS", usage.options);
    set(name + "_LIBRARIES", usage.libraries);
    set(name + "_RUN_PATH", to_strings(usage.run_path));
  }
  const std::string& text() const { return text_; }
  const Strings& names() const { return names_; }

 private:
  Strings names_;
  std::string text_;
};

void add_documented(CMakeScript& script, const Toolchain& toolchain) {
  const auto& cuda = toolchain.cuda;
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
  script.set_one("FRAMEWORK_VERSION",
                 toolchain.framework ? to_string(toolchain.framework->version) : "");
  script.set_one("VARIANT", variant_name(toolchain));
}

void add_op(CMakeScript& script, const CMakeAnswer& answer) {
  const Recipe& recipe = answer.op.recipe;
  const Toolchain& toolchain = answer.op.toolchain;
  const auto& cuda = toolchain.cuda;
  CompileUsage usage = compile_usage(recipe, toolchain);
  // CMake has its own, which DEFINE_SYMBOL can change.
  Strings& macros = usage.definitions;
  std::erase_if(macros, [](const auto& macro) { return ends_with(macro, "_EXPORTS"); });
  append(usage.definitions, recipe.definitions);
  script.set("OP_INCLUDE_DIRS", to_strings(usage.system_include_dirs));
  script.set("OP_DEFINITIONS", usage.definitions);
  script.set_one("OP_STANDARD", std::to_string(usage.standard));
  script.set_one("OP_MODULE_SUFFIX", toolchain.python ? module_suffix(recipe, toolchain) : "");
  script.set("OP_ARCHITECTURES",
             cuda && !cuda->targets.empty() ? short_cmake_names(cuda->targets) : Strings{"OFF"});
  script.set_one("OP_SEPARABLE", recipe.separable ? "ON" : "");
  script.set_one("OP_RUNTIME",
                 answer.projects_runtime.empty() || !cuda ? "None" : answer.projects_runtime);
  LinkUsage link = link_usage_with_device_runtime(recipe, toolchain);
  if (!answer.projects_runtime.empty() && cuda) {
    Strings& libraries = link.libraries;
    std::erase(libraries, cudart_usage(*cuda).libraries[0]);
  }
  script.set_link("OP", link);
  script.set_one("EDITOR_RULE", cuda ? editor_rule(*cuda, toolchain.own_headers) : "");
  script.set_one("EDITOR_WORDS", editor_words);
}

void add_libraries(CMakeScript& script, const Toolchain& toolchain) {
  script.set_link("CUDART", toolchain.cuda ? cudart_usage(*toolchain.cuda) : LinkUsage());
  Strings names;
  for (const auto& [name, file] : available_libraries(toolchain)) {
    LinkUsage library;
    add_library(library, file);
    script.set_link("LIBRARY_" + name, library);
    names.push_back(name);
  }
  script.set("LIBRARY_NAMES", names);
}

void add_language(CMakeScript& script, const CMakeLanguage& language) {
  const Cuda& cuda = language.cuda;
  script.set_one("LANGUAGE_NVCC", cuda.nvcc().path.string());
  script.set_one("LANGUAGE_ROOT", cuda.toolkit.root.string());
  script.set_one("LANGUAGE_KEY", language.key);
  script.set_text("LANGUAGE_DETECTED", language.detected);
  script.set_text("LANGUAGE_DETECTION_FLAGS", language.detection_flags);
  script.set_text("LANGUAGE_FLAGS", shell_line(language_options(cuda)));
}

}  // namespace

std::string cmake_constants() {
  CMakeScript script;
  script.set_one("QUESTION_VARIABLES", cmake_question_variables());
  script.set_one("DETECTION_VARIABLES", detection_variables());
  script.set_one("RESERVED_RUN_PATH", reserved_run_path());
  script.set_one("DEFINE_OPTION", define_option);
  script.set_one("SYSTEM_INCLUDE_OPTION", system_include_option);
  script.set("RUNTIME_LIBRARIES", runtime_header_libraries());
  return script.text();
}

std::string cmake_script(const CMakeAnswer& answer, const Path& op_file) {
  const Toolchain& toolchain = answer.op.toolchain;
  CMakeScript script;
  add_documented(script, toolchain);
  script.set("DOCUMENTED", Strings(script.names()));
  add_op(script, answer);
  add_libraries(script, toolchain);
  script.set_one("LANGUAGE_NVCC", "");
  script.set_one("LANGUAGE_RUNTIME",
                 toolchain.cuda && toolchain.cuda->shared_cudart ? "Shared" : "");
  if (answer.language) add_language(script, *answer.language);
  script.set("LANGUAGE_SUPPLEMENT",
             toolchain.cuda ? language_supplement(*toolchain.cuda) : Strings());
  script.set_one("OP_FILE", op_file.string());
  script.set_one("PINNED", toolchain.pinned);

  // An op without CUDA sources has nothing to add to what the package said.
  const bool said = answer.purpose != Purpose::early;
  const bool decided =
      answer.purpose != Purpose::op || toolchain.cuda || answer.op.recipe.cuda_optional;
  Strings summary = said && decided ? summary_lines(answer.selection, answer.driver) : Strings();
  append(summary, answer.notes);
  script.set("SUMMARY", summary);
  script.set("WARNINGS", said ? answer.selection.warnings : Strings());
  Paths watched = {toolchain.host.path, answer.kept_choices};
  if (toolchain.cuda) watched.push_back(toolchain.cuda->nvcc().path);
  if (toolchain.framework) watched.push_back(toolchain.framework->root / "version.py");
  script.set("WATCHED", to_strings(watched));
  return script.text();
}

}  // namespace cudaop::core
