#include "command/parse_command.hpp"

#include "command/nvcc_text.hpp"
#include "command/parse_options.hpp"
#include "command/render.hpp"

namespace cudaop::core {
namespace {

std::string said(const Option& one) {
  return quote(join(spell(one.tool() == Tool::linker ? Tool::host : one.tool(), {one}), " "));
}

/// Whether it says what is made and where that goes, and not how.
bool places_output(const Option& one) {
  static const std::vector<Meaning> meanings = {
      Meaning::product,      Meaning::output,
      Meaning::depfile,      Meaning::depfile_without_system_headers,
      Meaning::depfile_name, Meaning::depfile_form};
  return has(meanings, one.meaning());
}

std::optional<Language> language_for(const Compile& compile) {
  const Option* named = last_of(compile.options, Meaning::language);
  if (named == nullptr || named->value == "none") {
    const auto language = language_for_compilers(compile.source);
    return language == Language::cuda && compile.tool != Tool::nvcc ? std::nullopt : language;
  }
  if (named->value == "c") return Language::c;
  if (named->value == "c++") return Language::cxx;
  return named->value == "cu" ? std::optional(Language::cuda) : std::nullopt;
}

/// Distributions pass -Wp,-D_FORTIFY_SOURCE=2 and the like.
bool only_hands_on_macros(const Option& one) {
  const Strings words = split(one.value, ",");
  return one.is(Tool::host, "-Wp,") &&
         std::all_of(words.begin(), words.end(), [](const std::string& word) {
           return word.size() > 2 && (starts_with(word, "-D") || starts_with(word, "-U"));
         });
}

std::string doubt_about(const Option& one, Tool tool) {
  if (one.has(effect::uncacheable))
    return said(one) + " reads or writes files that the cache cannot follow";
  const bool misplaced =
      one.tool() != tool && (places_output(one) || one.meaning() == Meaning::other_job ||
                             one.meaning() == Meaning::language || one.meaning() == Meaning::input);
  // A linker's options do nothing in a compile.
  if (one.tool() != Tool::linker &&
      (misplaced || (one.meaning() == Meaning::unknown && !only_hands_on_macros(one))))
    return "what " + said(one) + " does is not known";
  for (const char* macro : {"__DATE__", "__TIME__", "__TIMESTAMP__"}) {
    if (contains(one.value, macro)) return said(one) + " reads the clock";
  }
  const bool names_folder =
      one.meaning() == Meaning::include_dir || one.meaning() == Meaning::other_include_dir;
  if (names_folder && (starts_with(one.value, "=") || starts_with(one.value, "$SYSROOT")))
    return said(one) + " counts from the system root";
  return {};
}

std::string doubt_about(const Environment& environment) {
  for (const char* name :
       {"DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "GCC_COMPARE_DEBUG", "CCC_OVERRIDE_OPTIONS",
        "CC_PRINT_OPTIONS", "CC_PRINT_HEADERS", "CC_PRINT_PROC_STAT", "CC_LOG_DIAGNOSTICS"}) {
    if (environment.variables.count(name) != 0) return std::string(name) + " is set";
  }
  return {};
}

/// Moves the product, the source, the output and the depfile from the options into their fields.
/// Returns why it is no compile of one source, if it is none.
std::string take_fields(Compile& compile) {
  const auto take = [&](Meaning meaning) {
    Options own;
    Options rest;
    for (const auto& one : compile.options)
      (one.tool() == compile.tool && one.meaning() == meaning ? own : rest).push_back(one);
    compile.options = std::move(rest);
    return own;
  };
  // To gcc, -x holds only for the files that follow it.
  const bool late_language =
      compile.tool == Tool::host && last_of(compile.options, Meaning::input) != nullptr &&
      last_of(compile.options, Meaning::language) != nullptr &&
      last_of(compile.options, Meaning::language) > last_of(compile.options, Meaning::input);
  if (const Options jobs = take(Meaning::other_job); !jobs.empty())
    return "with " + said(jobs[0]) + " it is no compile";
  Options products = take(Meaning::product);
  products.erase(std::unique(products.begin(), products.end()), products.end());
  const Options sources = take(Meaning::input);
  const Options outputs = take(Meaning::output);
  if (products.empty()) return "it links";
  if (sources.size() != 1)
    return sources.empty() ? "it has no source" : "it has more than one input";
  if (products.size() > 1 || outputs.size() > 1) return "it names more than one output";
  compile.product = products[0];
  compile.source = sources[0].value;
  compile.output =
      outputs.empty()
          ? compile.source.filename().replace_extension(std::string(compile.product.spec->ending))
          : outputs[0].value;
  if (compile.source == "-" || compile.output == "-")
    return "it reads standard input or writes standard output";
  const auto language = late_language ? std::nullopt : language_for(compile);
  if (!language) return quote(compile.source.string()) + " is not compiled as C, C++ or CUDA";
  compile.language = *language;

  const bool all = !take(Meaning::depfile).empty();
  const bool some = !take(Meaning::depfile_without_system_headers).empty();
  const Options names = take(Meaning::depfile_name);
  const bool shaped = !names.empty() || last_of(compile.options, Meaning::depfile_form) != nullptr;
  if ((all && some) || names.size() > 1 || (!all && !some && shaped) ||
      (!names.empty() && names[0].value == "-"))
    return "its options for the depfile do not fit together";
  if (all || some)
    compile.depfile = {
        names.empty() ? Path(compile.output).replace_extension(".d") : names[0].value, all};
  return {};
}

}  // namespace

std::optional<Tool> tool_named(const Path& program) {
  const Strings parts = split(name_of(program), "-");
  if (parts == Strings{"nvcc"}) return Tool::nvcc;
  // A target may come before the name, and a version or a thread model after it.
  auto last = parts.rbegin();
  while (last != parts.rend() && (is_digit((*last)[0]) || *last == "posix")) ++last;
  static const Strings drivers = {"gcc", "g++", "cc", "c++", "clang", "clang++"};
  return last != parts.rend() && has(drivers, *last) ? std::optional(Tool::host) : std::nullopt;
}

ParsedCommand parse_command(Tool tool, const Strings& command, const Environment& environment,
                            const ReadFile& read, Values values) {
  const ParsedOptions parsed =
      parse_options(tool, {command.begin() + 1, command.end()}, values, read);
  const auto added_by = [&](const char* variable) {
    const std::string flags = tool == Tool::nvcc ? environment.get(variable).value_or("") : "";
    ParsedOptions added = parse_options(tool, nvcc_words(flags), Values::nvcc_lists, read);
    added.texts.push_back(flags);
    return added;
  };
  const ParsedOptions before = added_by("NVCC_PREPEND_FLAGS");
  const ParsedOptions after = added_by("NVCC_APPEND_FLAGS");

  Compile compile;
  compile.tool = tool;
  compile.compiler = command[0];
  Spelling& spelling = compile.spelling.emplace(Spelling{command, {}, {}});
  std::string doubt = doubt_about(environment);
  for (const ParsedOptions* part : {&before, &parsed, &after}) {
    if (!part->failure.empty()) return {std::nullopt, part->failure};
    if (part->shell_acts)
      doubt = "nvcc hands some of its arguments to a shell, which would act on them";
    append(compile.options, part->options());
    append(spelling.texts, part->texts);
  }
  std::size_t placing = 0;
  for (const auto& [words, options] : parsed.arguments) {
    const bool alone = options.size() == 1 && options[0].tool() == tool &&
                       has(options[0].spec->names, words[0].substr(0, words[0].find('=')));
    if ((alone || tool == Tool::host) && !options.empty() && places_output(options[0])) {
      ++placing;
    } else {
      append(spelling.arguments, words);
    }
  }
  spelling.places_output_in_texts = placing != options_where(compile.options, places_output).size();
  if (std::string reason = take_fields(compile); !reason.empty()) return {std::nullopt, reason};
  for (auto one = compile.options.begin(); doubt.empty() && one != compile.options.end(); ++one)
    doubt = doubt_about(*one, tool);
  return {compile, doubt};
}

Link parse_link(const Strings& command, const ReadFile& read) {
  Link link;
  link.compiler = command.at(0);
  link.libraries =
      parse_options(Tool::host, {command.begin() + 1, command.end()}, Values::text, read).options();
  const Options outputs = take_options(link.libraries, Meaning::output);
  link.output = outputs.empty() ? "a.out" : outputs.back().value;
  return link;
}

std::optional<std::string> read_options_from_disk(const Path& file) {
  constexpr std::size_t largest = std::size_t{64} << 20;
  // Reading a pipe would leave nothing for the compiler.
  auto text = is_file(file) ? read_file(file, largest + 1) : std::nullopt;
  return text && text->size() <= largest ? text : std::nullopt;
}

}  // namespace cudaop::core
