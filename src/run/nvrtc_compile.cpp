#include "run/nvrtc_compile.hpp"

#include <sys/mman.h>

#include "arch/arch.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "cache/include_scan.hpp"
#include "command/parse_options.hpp"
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

/// hiprtc 5 lowers only the names of kernels that are spelt as it demangles them.
std::string symbol_in(const std::string& image, const std::string& expression) {
  const auto start = image.find("_Z16cudaop_signature");
  if (starts_with(expression, "&cudaop_signature<") && start != std::string::npos) {
    const auto first = image.begin() + static_cast<std::ptrdiff_t>(start);
    return {first, std::find_if_not(first, image.end(), is_word_character)};
  }
  throw Error(Failure::compile, "this compiler does not give the symbol of " + expression +
                                    "; spell its arguments out, as in fill<unsigned int, 4>\n");
}

/// Returns the log, or throws it.
std::string compile_program(const SoftLibrary& nvrtc, const std::string& code,
                            const KernelCompile& kernel, const Options& more_options,
                            const Path& output) {
  void* program = nullptr;
  SoftFunction<int(void**, const char*, const char*, int, void*, void*)>(nvrtc, "CreateProgram")(
      &program, code.c_str(), kernel.compile.source.c_str(), 0, nullptr, nullptr);
  Strings expressions;
  if (!kernel.expression.empty())
    expressions = {kernel.expression, "&cudaop_signature<decltype(&" + kernel.expression + ")>"};
  for (const auto& expression : expressions)
    status_of(nvrtc, "AddNameExpression", program, expression.c_str());
  std::vector<const char*> options;
  Strings words = render(Tool::nvrtc, kernel.compile.options);
  append(words, render(Tool::nvrtc, more_options));
  if (!kernel.own_headers.empty()) {
    // libcu++ and many kernels define some of these constants again, which is warning 47.
    const Path constants = kernel.own_headers / "cudaop/detail/ops/nvrtc_constants.hpp";
    words.insert(words.begin(), {"--pre-include=" + constants.string(), "--diag-suppress=47"});
    words.push_back("-I" + kernel.own_headers.string());
    // What only the other instances use would be reported as never referenced.
    if (kernel.instance) words.emplace_back("--diag-suppress=177");
  }
  for (const auto& word : words) options.push_back(word.c_str());

  const int status =
      status_of(nvrtc, "CompileProgram", program, static_cast<int>(options.size()), options.data());
  std::string log = fetch(nvrtc, program, "ProgramLog")
                        .c_str();  // NOLINT(*-redundant-string-cstr): drops the terminator.
  if (kernel.precompiles) {
    // Without room in its heap, NVRTC writes none. A failure is left to the file's own compile.
    if (status != 0 || !is_file(output)) write_file(output, "");
    return {};
  }
  if (status != 0) throw Error(Failure::compile, log);
  std::string image = fetch(nvrtc, program, kernel.gfx.empty() ? "CUBIN" : "Code");
  if (!image.empty()) image += '\0';
  if (kernel.gfx.empty()) image += fetch(nvrtc, program, "PTX");
  if (image.size() <= 1)
    throw Error(Failure::compile, log + "with these options, the compiler gives no code\n");
  for (const auto& expression : expressions) {
    const char* lowered = nullptr;
    status_of(nvrtc, "GetLoweredName", program, expression.c_str(), &lowered);
    image += "\n" + (lowered != nullptr ? lowered : symbol_in(image, expression));
  }
  write_file(output, image);
  return log;
}

/// With headers a failed attempt could take long, and a condition on a macro that was left out
/// would change the code without an error.
bool suits_shortcuts(const std::string& code, const Options& options) {
  for (auto at = code.find('#'); at != std::string::npos; at = code.find('#', at + 1)) {
    const auto directive = std::string_view(code).substr(at + 1);
    if (!starts_with(directive, "pragma") && !starts_with(directive, "define") &&
        !starts_with(directive, "line") && !starts_with(directive, "include <cudaop/op.hpp>"))
      return false;
  }
  return last_of(options, Meaning::forced_include) == nullptr;
}

/// A precompiled header serves only a process whose heap for it lies where its maker's did. Linux
/// maps from the top down, so taking all that is free above one address puts the heap right below.
void place_header_heap(const SoftLibrary& nvrtc) {
  constexpr std::size_t size = std::size_t{1} << 30;
  constexpr std::uintptr_t end = std::uintptr_t{0x60} << 40;
  constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void* highest = ::mmap(nullptr, size, PROT_NONE, flags, -1, 0);
  if (highest != MAP_FAILED && ::munmap(highest, size) == 0) {
    const std::uintptr_t top = reinterpret_cast<std::uintptr_t>(highest) + size;
    void* const start = reinterpret_cast<void*>(end);  // NOLINT(performance-no-int-to-ptr)
    // If this fails, NVRTC passes the header over.
    [[maybe_unused]] const void* taken =
        top > end ? ::mmap(start, top - end, PROT_NONE, flags, -1, 0) : nullptr;
  }
  status_of(nvrtc, "SetPCHHeapSize", size);
}

std::string c_string(const Path& path) {
  return "\"" + replace_all(replace_all(path.string(), "\\", "\\\\"), "\"", "\\\"") + "\"";
}

/// The macro follows the heavy start, so that one precompiled header serves all instances.
std::string with_instance(std::string code, const KernelCompile& kernel) {
  if (!kernel.instance) return code;
  const std::string start = starts_with(code, kernel.heavy_start) ? kernel.heavy_start : "";
  return code.insert(start.size(), "#define CUDAOP_DETAIL_INSTANCE " +
                                       std::to_string(*kernel.instance) + "\n#line " +
                                       std::to_string(std::ranges::count(start, '\n') + 1) + "\n");
}

/// With the precompiled `header` or the shortcuts, where they apply.
std::string compile_quickly(const SoftLibrary& nvrtc, const std::string& code,
                            const KernelCompile& kernel, const Path& output) {
  const Path& header = kernel.header;
  if (kernel.precompiles || (!header.empty() && file_status(header.c_str())->size > 0)) {
    place_header_heap(nvrtc);
    const std::string& start = kernel.heavy_start;
    const auto lines = std::ranges::count(start, '\n');
    const std::string rest = "#line " + std::to_string(lines + 1) + "\n" +
                             code.substr(std::min(start.size(), code.size()));
    const Strings options = {
        kernel.precompiles ? "--create-pch=" + output.string() : "--use-pch=" + header.string(),
        "--pch-messages=false", "--diag-suppress=20282"};
    if (kernel.precompiles || starts_with(code, start))
      return compile_program(nvrtc,
                             start + "#pragma nv_hdrstop\n" + (kernel.precompiles ? "" : rest),
                             kernel, options_in(Tool::nvrtc, options), output);
  }
  if (!kernel.shortcuts.empty() && suits_shortcuts(code, kernel.compile.options)) {
    try {
      return compile_program(nvrtc, code, kernel, kernel.shortcuts, output);
    } catch (const Error&) {
      // If the fault is the code's own, the full compile reports it.
    }
  }
  return compile_program(nvrtc, code, kernel, {}, output);
}

/// For a user's macro, such as T, that has broken <cudaop/op.hpp> or NVRTC's built-in header. NVRTC
/// has no push_macro to put it aside with. So the options that define macros become lines after
/// `start`, which may include our header.
std::string compile_with_macros_later(const SoftLibrary& nvrtc, std::string start,
                                      const std::string& code, KernelCompile kernel,
                                      const Path& output) {
  Options others;
  for (const auto& one : kernel.compile.options) {
    const auto equals = one.value.find('=');
    const std::string name = one.value.substr(0, equals);
    if (one.meaning() != Meaning::macro || starts_with(name, "_") || name == "NDEBUG") {
      others.push_back(one);
    } else if (one.name() == "-U") {
      start += "#undef " + name + "\n";
    } else {
      const std::string value = equals == std::string::npos ? "1" : one.value.substr(equals + 1);
      start.append("#define ").append(name).append(" ").append(value).append("\n\n");
    }
  }
  for (const auto& header : take_options(others, Meaning::forced_include)) {
    const Path file = is_file(header.value) ? absolute_path(header.value) : Path(header.value);
    start += "#include \"" + file.string() + "\"\n";
  }
  kernel.compile.options = others;
  return compile_program(nvrtc, start + "#line 1\n" + code, kernel, {}, output);
}

/// A line to follow the error, or nothing.
std::string known_cause(const std::string& log) {
  if (const auto cause = blame_utf16(log)) return "\ncause: " + *cause;
  if (contains(log, "not open source file")) {
    return "\ncause: NVRTC has CUDA's headers but not the C++ library's; <cuda/std/...> stands in "
           "(pip: nvidia-cuda-cccl). For a header of your own, name its include folder";
  }
  if (contains(log, "'hip/") && contains(log, "file not found"))
    return "\ncause: hiprtc has HIP's device functions built in, so leave out that #include, or "
           "name the folder of ROCm's headers";
  if (contains(log, "host functions are not allowed"))
    return "\ncause: NVRTC compiles no host code; the option -default-device takes it for device "
           "code";
  for (const char* sign : {"Unresolved extern function", "requires separate compilation mode",
                           "device-side kernel launch"}) {
    if (contains(log, sign))
      return "\ncause: the code needs a device link, which NVRTC does not do; define all that it "
             "calls in this file, or build it with nvcc as a separable op";
  }
  if (const auto cause = blame_plain_target(log)) return "\ncause: " + *cause;
  return {};
}

/// CUTLASS names libcu++'s headers through this macro.
bool computes_only_standard_names(const Path& file) {
  return !scan_includes(replace_all(read_file(file).value_or(""), "#include CUDA_STD_HEADER(", "("))
              .computed;
}

}  // namespace

std::string run_nvrtc(const KernelCompile& kernel, const Path& output) {
  const Path library = kernel.compile.compiler;
  const std::string name = kernel.gfx.empty() ? "nvrtc" : "hiprtc";
  const SoftLibrary nvrtc(
      {.name = name, .files = {name_of(library)}, .prefix = name, .pinned = library.string()});
  const std::string text = read_input(kernel.compile.source, std::size_t{256} << 20);
  const std::string code =
      with_instance(std::string(without_byte_order_mark(text)), kernel) + "\n" + signature_variable;
  // Otherwise messages would name hiprtc's copy.
  if (!kernel.gfx.empty())
    return compile_program(nvrtc, "#line 1 " + c_string(kernel.compile.source) + "\n" + code,
                           kernel, {}, output);
  try {
    return compile_quickly(nvrtc, code, kernel, output);
  } catch (const Error& error) {
    const bool is_in_ours = contains(error.cause(), (kernel.own_headers / "cudaop").string());
    if (!is_in_ours && !contains(error.cause(), "__nv_nvrtc_builtin_header.h(")) throw;
    const bool needs_ours = is_in_ours || kernel.expression.empty() || contains(code, "cudaop/");
    return compile_with_macros_later(nvrtc, needs_ours ? "#include <cudaop/op.hpp>\n" : "", code,
                                     kernel, output);
  }
}

void throw_if_failed(const Outcome& outcome, const KernelCompile& kernel) {
  if (outcome.ok()) return;
  const Compile& compile = kernel.compile;
  // NVRTC compiles the name as a file of its own, after the code.
  if (starts_with(outcome.err, "__nv_name_map")) {
    throw Error(Failure::compile,
                "the code has no kernel " + quote(kernel.expression) + ": " +
                    std::string(line_after(outcome.err, "error: ").value_or("")),
                "name a __global__ function, with all the arguments of a template, and include "
                "the headers of their types");
  }
  Log::relay(outcome.err);
  if (!kernel.gfx.empty() && outcome.end == Outcome::End::signalled) {
    throw Error(
        Failure::compile,
        "hiprtc " + outcome.ending() + ", as it does for a target that it does not know",
        "check the name " + kernel.gfx + ", or use a newer ROCm than " + compile.compiler.string());
  }
  throw Error(Failure::compile,
              "cannot build " +
                  (kernel.expression.empty() ? name_of(compile.source)
                                             : "the kernel " + kernel.expression) +
                  (outcome.end == Outcome::End::exited ? "" : ": NVRTC " + outcome.ending()) +
                  known_cause(outcome.err));
}

void guess_read_files(Executed& executed, const KernelCompile& kernel) {
  const Compile& compile = kernel.compile;
  const Strings folders = values_of(compile.options, Meaning::include_dir);
  Paths files;
  if (!kernel.precompiles) files.push_back(compile.source);
  Strings names = values_of(compile.options, Meaning::forced_include);
  for (const auto& name : scan_includes(kernel.heavy_start).names) names.emplace_back(name.text);
  for (const auto& name : names) {
    Paths places = {absolute_path(name), compile.source.parent_path() / name};
    for (const auto& folder : folders) places.push_back(Path(folder) / name);
    std::ranges::copy_if(places, std::back_inserter(files), is_file);
  }
  const ReachableFiles reachable = reachable_files(files, {folders.begin(), folders.end()});
  executed.read.files = reachable.files;
  for (const auto& file : reachable.with_computed_names) {
    if (!lies_in_any(file, compile.builtin_dirs) && !computes_only_standard_names(file))
      executed.doubt = {Reason::computed_include, file.string()};
  }
  if (const Option* unknown = last_of(compile.options, Meaning::unknown))
    executed.doubt = {Reason::unknown_option, quote(unknown->value)};
}

std::string read_ptx(const Path& image) {
  const std::string contents = read_input(image, std::size_t{1} << 30);
  const auto end = contents.rfind('\0');
  const auto start = end == 0 ? 0 : contents.rfind('\0', end - 1) + 1;
  return contents.substr(start, end - start);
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
