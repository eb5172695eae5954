#include "front/mends.hpp"

#include "command/parse_command.hpp"

namespace cudaop::core {
namespace {

using When = Mend::When;
using Change = std::function<void(CommandLine&)>;

bool compiles_c(const CommandLine& line) {
  const Strings inputs = values_of(line.options(), Meaning::input);
  return !inputs.empty() && language_of(inputs[0]) == Language::c && !line.has(Meaning::language);
}

/// Every compiler that torch accepts has C++17 at most as its default.
int standard_of(const CommandLine& line) {
  const Options options = line.options();
  const Option* named = last_of(options, Meaning::standard);
  return named == nullptr ? 17 : standard_named(named->value).value_or(0);
}

void raise_standard(CommandLine& line, int standard) {
  if (compiles_c(line) || standard_of(line) >= standard) return;
  const Strings given = values_of(line.options(), Meaning::standard);
  const bool gnu = line.tool == Tool::host && (given.empty() || starts_with(given.back(), "gnu"));
  line.remove([](const Option& one) { return one.meaning() == Meaning::standard; });
  line.add_last(
      options_in(line.tool, {(gnu ? "-std=gnu++" : "-std=c++") + std::to_string(standard)}));
}

/// Adds an option of both compilers to a C++ or CUDA command that does not have it.
Change adding(const std::string& name, const Path& value) {
  return [=](CommandLine& line) {
    const Option added = option(line.tool, name, value.string());
    if (!value.empty() && !has(line.options(), added) && (name == "-I" || !compiles_c(line)))
      line.add_first({added});
  };
}

Mend forgotten_header(const std::string& header, const Strings& names) {
  return {When::compile_fails, names, "<" + header + "> is included where it was forgotten",
          adding("-include", header)};
}

std::vector<Mend> mends_of_commands(const Circumstances& here) {
  const Toolchain& toolchain = here.toolchain;
  const int standard = toolchain.framework ? toolchain.framework->standard : 0;
  const Change add_cuda_headers = [&here](CommandLine& line) {
    const Option added = option(Tool::host, "-idirafter", here.cuda_headers.string());
    const auto names_it = [&](const Option& one) { return one.value == added.value; };
    if (line.tool == Tool::nvcc && std::ranges::none_of(line.options(), names_it))
      line.add_last({added});
  };
  return {
      {When::compile_fails,
       {"Python.h: No such file", "pyconfig.h: No such file"},
       "Python's headers are the downloaded ones",
       adding("-I", here.fetched_python_headers)},
      {When::compile_fails,
       {"fatal error: cu", "fatal error: nv", "fatal error: npp"},
       "nvcc gets the headers that its own toolkit lacks",
       add_cuda_headers},
      {When::compile_fails,
       {},
       "torch's headers need C++" + std::to_string(standard) +
           ", which replaces the package's -std",
       [&toolchain, standard](CommandLine& line) {
         if (is_too_old_for_torch(line, toolchain)) raise_standard(line, standard);
       }},
      {When::compile_fails,
       {"requires at least C++ 17", "requires at least C++17"},
       "CUB, Thrust and libcu++ need C++17, which replaces the package's -std",
       [](CommandLine& line) { raise_standard(line, 17); }},
      {When::compile_fails,
       {"DeprecatedTypeProperties"},
       "AT_DISPATCH takes x.type() again",
       adding("-include", toolchain.own_headers / "cudaop/detail/compiling/dispatch_on_type.h")},
      forgotten_header("cstdint", {"intptr_t", "int8_t", "int16_t", "int32_t", "int64_t"}),
      forgotten_header("cfloat", {"FLT_MAX", "FLT_MIN", "FLT_EPSILON", "DBL_MAX", "DBL_EPSILON"}),
  };
}

Mend package_switch(const std::string& sign, const std::string& variable, const std::string& value,
                    const std::string& reason) {
  return {.when = When::build_starts,
          .signs = {sign},
          .says = variable + "=" + value + " is set, " + reason,
          .variables = {{variable, value}}};
}

/// The variables such as MAMBA_FORCE_BUILD that the build files name.
std::vector<Mend> switches_against_prebuilt_wheels(const std::string& build_files) {
  std::vector<Mend> found;
  for (const auto line : pieces(build_files, "\r\n")) {
    if (!contains(line, "env")) continue;
    for (const auto& name : split(line, "\"'")) {
      if (!ends_with(name, "_FORCE_BUILD") || !std::ranges::all_of(name, is_word_character))
        continue;
      const bool takes_one = contains(line, "\"1\"") || contains(line, "'1'");
      found.push_back(package_switch(name, name, takes_one ? "1" : "TRUE",
                                     "since a prebuilt wheel may be for another torch or GPU"));
    }
  }
  return found;
}

Mend undeclared(const std::string& module, const std::string& requirement) {
  return {.when = When::build_fails,
          .signs = {"No module named '" + module + "'"},
          .says = "the build gets " + requirement + ", for the " + module + " that it imports",
          .requirements = {requirement}};
}

std::vector<Mend> mends_of_builds(const Circumstances& here) {
  std::vector<Mend> table = {
      undeclared("pkg_resources", "setuptools<81"),
      undeclared("Cython", "cython"),
  };
  for (const char* module : {"numpy", "packaging", "psutil", "pybind11", "wheel"})
    table.push_back(undeclared(module, module));
  if (!here.fetched_python_headers.empty()) {
    table.push_back(
        {.when = When::build_starts,
         .says = "Python's headers are the downloaded ones",
         .variables = {{"_CUDAOP_PYTHON_HEADERS", here.fetched_python_headers.string()}}});
  }
  append(table, switches_against_prebuilt_wheels(here.build_files));
  if (!here.toolchain.cuda) return table;

  const std::string for_kernels = "without which the package leaves out its kernels";
  append(table,
         {package_switch("MAMBA_KEEP_CUDA_BUILD", "MAMBA_KEEP_CUDA_BUILD", "TRUE", for_kernels),
          package_switch("llama_cpp", "CMAKE_ARGS", "-DGGML_CUDA=ON", for_kernels),
          package_switch("COMPUTE_BACKEND", "CMAKE_ARGS", "-DCOMPUTE_BACKEND=cuda", for_kernels),
          package_switch("SAM2_BUILD_ALLOW_ERRORS", "SAM2_BUILD_ALLOW_ERRORS", "0",
                         "without which the package hides a failed compile"),
          {.when = When::build_fails,
           .signs = {"hidden symbol `_Z", "undefined hidden symbol"},
           .says = "template kernels may be launched from other files, as before CUDA 13",
           .variables = {{"NVCC_APPEND_FLAGS", "-static-global-template-stub=false"}}}});
  if (!here.absent_gpus.empty()) {
    table.push_back({.when = When::build_starts,
                     .signs = {"cuda.is_available", "get_device_capability",
                               "get_device_properties", "cuda.device_count"},
                     .says = "setup.py asks torch for GPUs, and is shown those of --arch",
                     .variables = {{"_CUDAOP_SHOWN_GPUS", here.absent_gpus}}});
  }
  return table;
}

}  // namespace

bool Mend::is_called_for(std::string_view text) const {
  return signs.empty() ||
         std::ranges::any_of(signs, [&](const std::string& sign) { return contains(text, sign); });
}

bool Mend::set_variables(Environment& environment) const {
  for (const auto& [name, value] : variables) {
    const auto own = environment.get(name);
    const bool is_option = value[0] == '-';
    if (own && (!is_option || contains(*own, value.substr(0, value.find('='))))) return false;
    environment.variables[name] = own ? *own + " " + value : value;
  }
  return true;
}

std::vector<Mend> mends(Mend::When when, const Circumstances& circumstances) {
  if (when == When::compile_fails) return mends_of_commands(circumstances);
  std::vector<Mend> table = mends_of_builds(circumstances);
  std::erase_if(table, [&](const Mend& mend) { return mend.when != when; });
  return table;
}

bool is_too_old_for_torch(const CommandLine& line, const Toolchain& toolchain) {
  const auto& torch = toolchain.framework;
  if (!torch || torch->kind != FrameworkKind::torch || compiles_c(line)) return false;
  return standard_of(line) < torch->standard &&
         std::ranges::any_of(line.options(), [&](const Option& one) {
           return contains(one.value, "/torch/include") || has(torch->include_dirs, one.value);
         });
}

}  // namespace cudaop::core
