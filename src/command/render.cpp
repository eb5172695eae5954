#include "command/render.hpp"

#include "base/error.hpp"
#include "command/nvcc_text.hpp"

namespace cudaop::core {
namespace {

Strings own_words(const Option& one) {
  const std::string name(one.name());
  switch (one.spec->takes) {
    case Takes::nothing:
    case Takes::joined:
      return {name + one.value};
    case Takes::next:
      return {name, one.value};
    case Takes::joined_or_next:
      // Joined, "-include" and "-pch" would be another option.
      return one.has(effect::apart) || one.value.empty() || one.value[0] == '-'
                 ? Strings{name, one.value}
                 : Strings{name + one.value};
    case Takes::value:
    case Takes::list:
      break;
  }
  if (one.has(effect::apart) || one.value.empty() || one.value[0] == '=' ||
      one.tool() == Tool::linker)
    return {name, one.value};
  return {name + (name.size() == 2 && contains("IDUlLO", name.substr(1)) ? "" : "=") + one.value};
}

Strings host_words_of(const Option& one) {
  Strings words = own_words(one);
  if (one.tool() != Tool::linker) return words;
  if (!contains(one.value, ",")) return {"-Wl," + join(words, ",")};
  Strings wrapped;
  for (const auto& word : words) append(wrapped, {"-Xlinker", word});
  return wrapped;
}

/// What nvcc keeps in order among its own options for the preprocessor; empty for any other.
std::string_view preprocessor_kind(const Option& one) {
  if (one.tool() != Tool::nvcc) return {};
  const Meaning meaning = one.meaning();
  if (meaning == Meaning::macro) return "-D";
  return meaning == Meaning::include_dir || meaning == Meaning::other_include_dir ||
                 meaning == Meaning::forced_include
             ? one.name()
             : "";
}

void check_harmless_in_shell(const Option& one) {
  // A list of codes may stand in quotes or brackets; nvcc reads those itself.
  if (contains_any(one.value, "$`;&|<>()'*?#") ||
      (one.meaning() != Meaning::gpu_code && contains_any(one.value, "\"\\"))) {
    throw Error(
        Failure::input,
        "the CUDA option " + quote(join(own_words(one), " ")) +
            " holds characters that nvcc would hand to a shell",
        "leave them out; definitions, include folders and -Xcompiler options may hold any text");
  }
}

/// Turns the options for the preprocessor that nvcc would mangle into the host compiler's. nvcc
/// moves those ahead of its own, so all of one kind go the same way to keep their order.
Options safe_for_nvcc(Options options) {
  std::vector<std::string_view> awkward_kinds;
  for (const auto& one : options) {
    const std::string_view kind = preprocessor_kind(one);
    if (kind.empty()) {
      // The compiler's path has its own rule, since nvcc quotes it.
      if (one.tool() == Tool::nvcc && one.meaning() != Meaning::host_compiler &&
          one.meaning() != Meaning::library_dir)
        check_harmless_in_shell(one);
      continue;
    }
    if (kind != "-D") check_nvcc_can_name(one.value);
    if (contains_any(one.value, ",'\"$`\\") || one.name() == "-U") add_once(awkward_kinds, kind);
  }
  for (auto& one : options) {
    if (has(awkward_kinds, preprocessor_kind(one))) one = option(Tool::host, one.name(), one.value);
  }
  return options;
}

}  // namespace

Strings spell(Tool reader, const Options& options) {
  Strings words;
  for (const auto& one : options) {
    if (one.tool() == reader) {
      append(words, own_words(one));
      continue;
    }
    for (const auto& word : host_words_of(one))
      words.push_back(reader == Tool::nvcc ? through_to_host(word) : word);
  }
  return words;
}

Strings render(Tool reader, const Options& options) {
  return spell(reader, reader == Tool::nvcc ? safe_for_nvcc(options) : options);
}

Strings command_without_files(const Compile& compile) {
  Strings line = {compile.spelling ? compile.spelling->command[0] : compile.compiler.string()};
  if (compile.spelling) {
    Strings words = compile.spelling->arguments;
    if (!compile.spelling->files.empty() || std::erase(words, compile.source.string()) != 1)
      return {};
    append(line, words);
  } else {
    append(line, render(compile.tool, compile.options));
  }
  append(line, render(compile.tool, compile.path_options));
  return line;
}

Strings render(const Compile& compile) {
  if (compile.spelling) {
    Strings line = compile.spelling->command;
    append(line, render(compile.tool, compile.path_options));
    return line;
  }
  Strings line = command_without_files(compile);
  if (compile.depfile)
    append(line, {compile.depfile->system_headers ? "-MD" : "-MMD", "-MF",
                  compile.depfile->file.string()});
  append(line, {std::string(compile.product.name()), compile.source.string(), "-o",
                compile.output.string()});
  return line;
}

Strings render(const Link& link) {
  if (link.spelling) return link.spelling->command;
  Strings line = {link.compiler.string()};
  append(line, render(link.tool, link.options));
  append(line, to_strings(link.objects));
  append(line, {"-o", link.output.string()});
  append(line, render(link.tool, link.libraries));
  return line;
}

}  // namespace cudaop::core
