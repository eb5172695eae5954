#include "command/parse_command.hpp"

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
  return one.is(Tool::host, "-Wp,") && std::ranges::all_of(words, [](const std::string& word) {
           return word.size() > 2 && (starts_with(word, "-D") || starts_with(word, "-U"));
         });
}

std::optional<Reason> doubt_about(const Option& one, Tool tool) {
  if (one.has(effect::uncacheable)) return Reason::untracked_option;
  const bool misplaced =
      one.tool() != tool && (places_output(one) || one.meaning() == Meaning::other_job ||
                             one.meaning() == Meaning::language || one.meaning() == Meaning::input);
  // A linker's options do nothing in a compile.
  if (one.tool() != Tool::linker &&
      (misplaced || (one.meaning() == Meaning::unknown && !only_hands_on_macros(one))))
    return Reason::unknown_option;
  for (const char* macro : {"__DATE__", "__TIME__", "__TIMESTAMP__"}) {
    if (contains(one.value, macro)) return Reason::reads_clock;
  }
  const bool names_folder =
      one.meaning() == Meaning::include_dir || one.meaning() == Meaning::other_include_dir;
  if (names_folder && (starts_with(one.value, "=") || starts_with(one.value, "$SYSROOT")))
    return Reason::under_sysroot;
  return std::nullopt;
}

Spelling spelling_of(const CommandLine& line, const Options& all) {
  Spelling spelling = line.spelling;
  spelling.command = render(line);
  std::ptrdiff_t placing = 0;
  for (const auto& [words, options] : line.arguments) {
    const bool alone = options.size() == 1 && options[0].tool() == line.tool &&
                       has(options[0].spec->names, words[0].substr(0, words[0].find('=')));
    if ((alone || line.tool == Tool::host) && !options.empty() && places_output(options[0])) {
      ++placing;
    } else {
      append(spelling.arguments, words);
    }
  }
  spelling.places_output_in_texts = placing != std::ranges::count_if(all, places_output);
  return spelling;
}

/// Running it a second time, as after a lack of memory, would find no input.
bool is_standard_input(const std::string& input) {
  return input == "-" || input == "/dev/stdin" || starts_with(input, "/dev/fd/") ||
         starts_with(input, "/proc/self/fd/");
}

/// Whether the line compiles or archives files into files, and so can wait for its turn.
bool is_work_on_files(const CommandLine& line) {
  const Options options = line.options();
  const Strings inputs = values_of(options, Meaning::input);
  const bool makes_files = has_option(options, Tool::nvcc, "-lib") ||
                           (line.has(Meaning::product) && !line.has(Meaning::other_job));
  return makes_files && !inputs.empty() && std::ranges::none_of(inputs, is_standard_input) &&
         !has(values_of(options, Meaning::output), "-") &&
         !has(values_of(options, Meaning::depfile_name), "-");
}

/// Moves the product, the source, the output and the depfile from the options into their fields.
/// Returns why it is no compile of one source, if it is none.
std::optional<Verdict> take_fields(Compile& compile) {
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
  for (const auto& job : take(Meaning::other_job)) {
    if (job.name() != "-dlink" && job.name() != "-link")
      return Verdict{Reason::other_job, said(job)};
    if (last_of(compile.options, Meaning::product) != nullptr)
      return Verdict{Reason::not_one_source};
  }
  Options products = take(Meaning::product);
  products.erase(std::unique(products.begin(), products.end()), products.end());
  const Options sources = take(Meaning::input);
  const Options outputs = take(Meaning::output);
  if (sources.empty() || std::ranges::any_of(sources, is_standard_input, &Option::value))
    return Verdict{Reason::not_one_source};
  if (products.empty()) return Verdict{Reason::links};
  if (sources.size() > 1 || products.size() > 1 || outputs.size() > 1 ||
      (!outputs.empty() && outputs[0].value == "-"))
    return Verdict{Reason::not_one_source};

  compile.product = products[0];
  compile.source = sources[0].value;
  compile.output =
      outputs.empty()
          ? compile.source.filename().replace_extension(std::string(compile.product.spec->ending))
          : outputs[0].value;
  const auto language = late_language ? std::nullopt : language_for(compile);
  if (!language) compile.doubt = {Reason::other_language, quote(compile.source.string())};
  compile.language = language.value_or(Language::cxx);

  const bool all = !take(Meaning::depfile).empty();
  const bool some = !take(Meaning::depfile_without_system_headers).empty();
  const Options names = take(Meaning::depfile_name);
  const bool shaped = !names.empty() || last_of(compile.options, Meaning::depfile_form) != nullptr;
  if ((all && some) || names.size() > 1 || (!all && !some && shaped) ||
      (!names.empty() && names[0].value == "-"))
    return Verdict{Reason::odd_depfile};
  if (all || some)
    compile.depfile = {
        names.empty() ? Path(compile.output).replace_extension(".d") : names[0].value, all};
  return std::nullopt;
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

std::variant<Compile, Link, Verdict> step_in(const CommandLine& line) {
  if (line.doubt && line.doubt->reason == Reason::unreadable_options) return *line.doubt;
  Compile compile{
      .tool = line.tool, .compiler = line.program, .options = line.prepended, .doubt = line.doubt};
  append(compile.options, line.options());
  append(compile.options, line.appended);
  compile.spelling = spelling_of(line, compile.options);
  if (const auto other = take_fields(compile)) {
    if (other->reason != Reason::links && !is_work_on_files(line)) return *other;
    Link link = link_in(line);
    link.why_uncached = *other;
    return link;
  }
  for (const auto& one : compile.options) {
    if (const auto reason = doubt_about(one, line.tool); reason && !compile.doubt)
      compile.doubt = {*reason, said(one)};
  }
  return compile;
}

Link link_in(const CommandLine& line) {
  Link link{.tool = line.tool,
            .compiler = line.program,
            .libraries = line.options(),
            .spelling = Spelling{render(line)}};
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
