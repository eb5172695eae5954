#include "plan/editor.hpp"

namespace cudaop::core {

Strings clang_cuda_options(const Toolkit& toolkit, const Path& own_headers) {
  // clang knows only the installer's layout of a toolkit, so it is told what it would have found.
  const Path own = own_headers / "cudaop/detail/editor";
  Strings options = {"-xcuda",     "--cuda-host-only", "-nocudainc",
                     "-nocudalib", "-include",         (own / "prelude.h").string()};
  for (const auto& folder : toolkit.include_dirs) {
    if (folder != "/usr/include") append(options, {"-isystem", folder.string()});
  }
  append(options, {"-idirafter", own.string()});
  return options;
}

Strings editor_command(const Compile& compile, const Toolchain& toolchain) {
  Strings words = {toolchain.cxx_compiler().path.string()};
  if (compile.language == Language::c) words.emplace_back("-xc");
  if (compile.tool == Tool::nvcc)
    append(words, clang_cuda_options(toolchain.cuda->toolkit, toolchain.own_headers));
  if (compile.tool != Tool::nvcc && compile.language != Language::c) words.emplace_back("-xc++");
  for (const auto& one : compile.options) {
    static constexpr std::array read_by_preprocessor = {
        Meaning::macro, Meaning::include_dir, Meaning::other_include_dir, Meaning::forced_include};
    if (one.meaning() == Meaning::standard) words.push_back("-std=" + one.value);
    if (has(read_by_preprocessor, one.meaning()))
      append(words, {std::string(one.name()), one.value});
  }
  append(words, {"-c", compile.source.string()});
  return words;
}

}  // namespace cudaop::core
