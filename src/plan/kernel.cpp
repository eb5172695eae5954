#include "plan/kernel.hpp"

#include "base/error.hpp"
#include "command/parse_options.hpp"
#include "command/render.hpp"
#include "plan/compile_parts.hpp"
#include "plan/movable.hpp"

namespace cudaop::core {

namespace {

void add(KernelCompile& kernel, std::string_view name, const std::string& value = "") {
  kernel.compile.options.push_back(option(Tool::nvrtc, name, value));
}

bool hands_ptxas_one_of(const Option& one, const Strings& names) {
  if (!one.is(Tool::nvrtc, "-Xptxas")) return false;
  const Strings words = split(one.value, " \t\r\n,=\"'");
  return std::find_first_of(words.begin(), words.end(), names.begin(), names.end()) != words.end();
}

/// The user's options, as far as they lead to code that can be cached and launched.
Options usable_options(const Strings& words) {
  const Options options = options_in(Tool::nvrtc, words);
  for (const auto& one : options) {
    const std::string name = "the option " + quote(join(render(Tool::nvrtc, {one}), " "));
    if (one.meaning() == Meaning::other_job ||
        hands_ptxas_one_of(one, {"-c", "--compile-only", "-ewp", "--extensible-whole-program",
                                 "-astoolspatch", "--compile-as-tools-patch"}))
      throw Error(Failure::input, "with " + name + ", NVRTC gives no code that can be launched",
                  "leave it out, or build with nvcc");
    if (one.has(effect::uncacheable) ||
        hands_ptxas_one_of(one,
                           {"-optf", "--options-file", "-o", "--output-file", "--apply-controls"}))
      throw Error(Failure::input, name + " reads or writes a file that the cache cannot follow",
                  "leave it out, or build with nvcc");
  }
  // Nothing is linked to a kernel, so it is compiled as a whole program. Code that does need a link
  // then fails to compile, and is told why.
  return options_where(options, [](const Option& one) { return !one.has(effect::links_too); });
}

/// The options that both compilers take. The recipe's own come last.
void add_recipe(KernelCompile& kernel, const Recipe& recipe, Options own) {
  for (auto& one : own) {
    if (one.meaning() == Meaning::include_dir && starts_with(one.value, "=")) one.value.erase(0, 1);
  }
  if (last_of(own, Meaning::standard) == nullptr) add(kernel, "-std", "c++17");
  for (const auto& folder : recipe.include_dirs) add(kernel, "-I", folder.string());
  for (const auto& folder : recipe.system_include_dirs) add(kernel, "-I", folder.string());
  for (const auto& definition : recipe.definitions) add(kernel, "-D", definition);
  append(kernel.compile.options, own);
}

void finish(KernelCompile& kernel, const std::string& identity, const Paths& builtin_dirs) {
  kernel.compile.identity = {identity};
  make_movable(kernel.compile, {});
  kernel.compile.builtin_dirs = builtin_dirs;
  for (const auto& folder : builtin_dirs) add(kernel, "-I", folder.string());
}

KernelCompile new_kernel(const Path& library, const Recipe& recipe, const std::string& expression) {
  return {{Tool::nvrtc, library, option(Tool::nvcc, "-cubin"), recipe.sources.at(0).path,
           Language::cuda},
          expression,
          {}};
}

}  // namespace

KernelCompile plan_kernel(const Recipe& recipe, std::string_view code,
                          const std::string& expression, const Toolkit& nvrtc, Target target) {
  KernelCompile kernel = new_kernel(nvrtc.nvcc->path, recipe, expression);
  Strings words = recipe.cuda_options;
  // CuTe has functions that are marked for neither host nor device.
  if (contains(code, "<cute/") || contains(code, "<cutlass/"))
    add_once(words, std::string("-default-device"));
  const Options own = usable_options(words);
  if (last_of(own, Meaning::gpu_code) == nullptr)
    add(kernel, "-arch",
        (target.code == Code::machine ? "sm_" : "compute_") + compact(target.arch));
  // NVRTC's own cache would only repeat ours, and starts the driver to do so.
  if (nvrtc.version >= Version{12, 9, 0}) add(kernel, "--no-cache");
  if (recipe.build_type == BuildType::debug) add(kernel, "-G");
  if (recipe.build_type == BuildType::rel_with_deb_info) add(kernel, "-lineinfo");
  if (has(build_type_options(recipe), "-DNDEBUG")) add(kernel, "-D", "NDEBUG");
  add_recipe(kernel, recipe, own);
  // Leaves out the declarations of textures, surfaces and the device runtime.
  if (nvrtc.version >= Version{12, 4, 0}) kernel.shortcuts = {option(Tool::nvrtc, "--minimal")};
  finish(kernel, nvrtc.identity, nvrtc.include_dirs);
  return kernel;
}

KernelCompile plan_amd_kernel(const Recipe& recipe, const std::string& expression,
                              const Hiprtc& hiprtc, const std::string& gfx) {
  KernelCompile kernel = new_kernel(hiprtc.library, recipe, expression);
  kernel.gfx = gfx;
  const Options own = usable_options(recipe.cuda_options);
  if (last_of(own, Meaning::gpu_code) != nullptr)
    throw Error(Failure::input, "an option names a target beside " + gfx,
                "name it with --arch alone");
  add(kernel, "--offload-arch", gfx);
  // hiprtc compiles a copy of the source, in a folder of its own.
  add(kernel, "-I", kernel.compile.source.parent_path().string());
  add_recipe(kernel, recipe, own);
  finish(kernel, hiprtc.identity, hiprtc.include_dirs);
  return kernel;
}

std::string heavy_start_of(std::string_view code) {
  std::size_t end = 0;
  bool is_heavy = false;
  for (std::size_t at = 0, next = 0; (next = code.find('\n', at)) != std::string_view::npos;
       at = next + 1) {
    const std::string_view line = trim(code.substr(at, next - at));
    if (ends_with(line, "\\") || contains(line, "/*")) break;
    if (line.empty() || starts_with(line, "//")) continue;
    if (!starts_with(line, "#include <")) break;
    for (const char* name :
         {"<cub/", "<cute/", "<cutlass/", "<thrust/", "<cuda/", "<cooperative_groups"})
      is_heavy = is_heavy || contains(line, name);
    end = next + 1;
  }
  return std::string(code.substr(0, is_heavy ? end : 0));
}

}  // namespace cudaop::core
