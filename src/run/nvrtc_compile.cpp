#include "run/nvrtc_compile.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "cache/include_scan.hpp"
#include "command/render.hpp"
#include "discover/driver.hpp"

namespace cudaop::core {
namespace {

// The name of a kernel with C linkage says nothing of its parameters, but this variable's does.
constexpr const char* signature_variable =
    "\ntemplate <typename> __device__ char cudaop_signature;\n";

std::string fetch(const SoftLibrary& nvrtc, void* program, const std::string& what) {
  std::size_t size = 0;
  status_of(nvrtc, ("Get" + what + "Size").c_str(), program, &size);
  std::string contents(size, '\0');
  if (size > 0) status_of(nvrtc, ("Get" + what).c_str(), program, contents.data());
  return contents;
}

/// Returns the log, or throws it.
std::string compile_program(const SoftLibrary& nvrtc, const std::string& code,
                            const KernelCompile& kernel, const Options& more_options,
                            const Path& output) {
  void* program = nullptr;
  SoftFunction<int(void**, const char*, const char*, int, void*, void*)>(nvrtc, "CreateProgram")(
      &program, code.c_str(), kernel.compile.source.c_str(), 0, nullptr, nullptr);
  const Strings expressions = {kernel.expression,
                               "&cudaop_signature<decltype(&" + kernel.expression + ")>"};
  for (const auto& expression : expressions)
    status_of(nvrtc, "AddNameExpression", program, expression.c_str());
  std::vector<const char*> options;
  Strings words = render(Tool::nvrtc, kernel.compile.options);
  append(words, render(Tool::nvrtc, more_options));
  for (const auto& word : words) options.push_back(word.c_str());

  const int status =
      status_of(nvrtc, "CompileProgram", program, static_cast<int>(options.size()), options.data());
  std::string log = fetch(nvrtc, program, "ProgramLog")
                        .c_str();  // NOLINT(*-redundant-string-cstr): drops the terminator.
  if (status != 0) throw Error(Failure::compile, log);
  std::string image = fetch(nvrtc, program, "CUBIN");
  if (image.empty()) image = fetch(nvrtc, program, "PTX");
  image += '\0';
  for (const auto& expression : expressions) {
    const char* lowered = "";
    status_of(nvrtc, "GetLoweredName", program, expression.c_str(), &lowered);
    image.append("\n").append(lowered);
  }
  write_file(output, image);
  return log;
}

/// With headers a failed attempt could take long, and a condition on a macro that was left out
/// would change the code without an error.
bool suits_shortcuts(const std::string& code, const Options& options) {
  for (auto at = code.find('#'); at != std::string::npos; at = code.find('#', at + 1)) {
    const auto directive = std::string_view(code).substr(at + 1);
    if (!starts_with(directive, "pragma") && !starts_with(directive, "define")) return false;
  }
  return last_of(options, Meaning::forced_include) == nullptr;
}

std::string run_nvrtc(const KernelCompile& kernel, const Path& output) {
  const Path library = kernel.compile.compiler;
  // NVRTC opens this part by its name alone, which finds it in NVIDIA's wheels only once it is
  // loaded.
  for (const auto& part : entries_newest_first(library.parent_path(), "libnvrtc-builtins.so."))
    ::dlopen(part.c_str(), RTLD_LAZY);
  const SoftLibrary nvrtc({"nvrtc", {name_of(library)}, "nvrtc", false, library.string()});
  const std::string code = std::string(without_byte_order_mark(
                               read_input(kernel.compile.source, std::size_t{256} << 20))) +
                           "\n" + signature_variable;
  if (!kernel.shortcuts.empty() && suits_shortcuts(code, kernel.compile.options)) {
    try {
      return compile_program(nvrtc, code, kernel, kernel.shortcuts, output);
    } catch (const Error&) {
      // If the fault is the code's own, the full compile reports it.
    }
  }
  return compile_program(nvrtc, code, kernel, {}, output);
}

}  // namespace

Executed compile_with_nvrtc(const KernelCompile& kernel, const Path& output,
                            const Context& context) {
  const Compile& compile = kernel.compile;
  context.log.detail("NVRTC " + shell_quote(compile.compiler.string()) + " " +
                     shell_line(render(Tool::nvrtc, compile.options)));
  const Outcome outcome = run_isolated([&] { return run_nvrtc(kernel, output); }, std::nullopt);
  if (!outcome.ok()) {
    // NVRTC compiles the name as a file of its own, after the code.
    if (starts_with(outcome.err, "__nv_name_map")) {
      throw Error(Failure::compile,
                  "the code has no kernel " + quote(kernel.expression) + ": " +
                      std::string(line_after(outcome.err, "error: ").value_or("")),
                  "name a __global__ function, with all the arguments of a template");
    }
    Log::relay(outcome.err);
    const bool missing_header = contains(outcome.err, "not open source file");
    throw Error(Failure::compile,
                "cannot build the kernel " + kernel.expression +
                    (outcome.end == Outcome::End::exited ? "" : ": NVRTC " + outcome.ending()) +
                    (missing_header ? "\ncause: NVRTC has CUDA's headers but not the C++ "
                                      "library's; <cuda/std/...> stands in (pip: nvidia-cuda-cccl)"
                                    : ""));
  }
  // NVRTC does not say which headers it read.
  const Strings folders = values_of(compile.options, Meaning::include_dir);
  Paths files = {compile.source};
  for (const auto& forced : values_of(compile.options, Meaning::forced_include))
    files.emplace_back(forced);
  const ReachableFiles reachable = reachable_files(files, {folders.begin(), folders.end()});
  Executed executed{outcome, {}, {reachable.files}};
  for (const auto& file : reachable.with_computed_names) {
    const auto holds = [&](const Path& folder) {
      return is_within(file.string(), folder.string());
    };
    if (std::none_of(compile.builtin_dirs.begin(), compile.builtin_dirs.end(), holds))
      executed.untrackable = "cannot track the header that a macro names in " + file.string();
  }
  return executed;
}

KernelSignature read_kernel_signature(const Path& image) {
  const std::string contents = read_input(image, std::size_t{1} << 30);
  const Strings names = split(std::string_view(contents).substr(contents.rfind('\0') + 1), "\n");
  const std::string variable = names.size() == 2 ? demangled(names[1]) : "";
  constexpr std::string_view start = "void (*)(";
  if (!contains(variable, start))
    throw Error(Failure::input, "the name is not that of a kernel", "name a __global__ function");
  KernelSignature signature{names[0], {}};
  std::string type;
  int depth = 0;
  for (const char c : variable.substr(variable.find(start) + start.size())) {
    depth += c == '(' || c == '<' ? 1 : c == ')' || c == '>' ? -1 : 0;
    if (depth < 0 || (depth == 0 && c == ',')) {
      if (!type.empty()) signature.parameters.emplace_back(trim(std::exchange(type, {})));
      if (depth < 0) break;
    } else {
      type += c;
    }
  }
  return signature;
}

}  // namespace cudaop::core
