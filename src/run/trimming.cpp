#include "run/trimming.hpp"

#include "base/files.hpp"
#include "command/render.hpp"
#include "run/host_pass.hpp"
#include "run/nvcc_split.hpp"
#include "run/trim_file.hpp"
#include "trim/trim.hpp"

namespace cudaop::core {
namespace {

FinishedJob success() { return {{Outcome::End::exited}, {}}; }

bool searches_torchs_headers(const Compile& compile) {
  Paths folders = fixed_include_dirs(compile);
  append(folders, compile.movable_dirs);
  return std::ranges::any_of(compile.trimmed_dirs, [&](const Path& torchs) {
    const Path real = real_path(torchs);
    return std::ranges::any_of(folders, [&](const Path& one) { return real_path(one) == real; });
  });
}

/// An option that leaves the assembler's check to a later step, changes how preprocessed text is
/// written or read, or makes more than the object.
bool is_against_trimming(const Option& one) {
  static const Strings starts = {"-flto",
                                 "-dlto",
                                 "-finput-charset",
                                 "-fkeep-",
                                 "-fno-gnu-keywords",
                                 "-fno-line-directives",
                                 "-ftrack-macro",
                                 "-fopenacc",
                                 "-traditional"};
  const std::string word = std::string(one.name()) + one.value;
  return one.meaning() == Meaning::unknown ||
         one.has(effect::uncacheable | effect::writes_files | effect::records_output) ||
         has(Strings{"-C", "-CC", "-P", "-H"}, word) ||
         std::ranges::any_of(starts,
                             [&](const std::string& start) { return word.starts_with(start); });
}

std::string obstacle_in_options(const Compile& compile) {
  if (asks_for_device_lto(compile.options)) return "it is compiled for link-time optimisation";
  const auto option = std::ranges::find_if(compile.options, is_against_trimming);
  if (option != compile.options.end())
    return "it has the option " + std::string(option->name()) + option->value;
  return "";
}

Executed run_host_compiler(const HostPass& pass, Trimming& trimming) {
  const Compile& compile = pass.compile;
  const Path preprocessed = pass.scratch / "source.ii";
  Strings words = {"-E", "-x", "c++", compile.source.string(), "-o", preprocessed.string()};
  if (const auto& depfile = compile.depfile) {
    append(words, {depfile->system_headers ? "-MD" : "-MMD", "-MF", depfile->file.string()});
    if (!has_option(compile.options, Tool::host, "-MT") &&
        !has_option(compile.options, Tool::host, "-MQ"))
      append(words, {"-MQ", compile.output.string()});
  }
  FinishedJob whole = pass.run("preprocessor", words);
  if (whole.outcome.ok() && add_job(whole, trimming.trim(preprocessed)))
    add_job(whole, pass.compile_preprocessed(preprocessed));
  return Executed{whole.outcome, whole.cost};
}

/// One line on why a compile failed.
std::string summary_of(const std::string& messages) {
  Strings needed;
  for (const auto line : pieces(messages, "\r\n")) {
    if (const auto name = line_after(line, lost_body_mark))
      add_once(needed, std::string(trim(name->substr(0, name->find('\'')))));
    else if (contains(line, "error") && !contains(messages, lost_body_mark))
      return "fails: " + std::string(line);
  }
  return needed.empty() ? "fails" : "needs more bodies: " + join(needed, " ");
}

}  // namespace

FinishedJob Trimming::trim(const Path& preprocessed) {
  Strings command = {own_executable().string(), "trim", absolute_path(preprocessed).string()};
  for (const auto& folder : compile_.trimmed_dirs) command.push_back("--torch=" + folder.string());
  if (bodies_ == Bodies::all) command.emplace_back("--all-bodies");
  const Job job{.label = name_of(compile_.source) + " (trim)",
                .pass = "trim",
                .guessed_bytes = 2 * small_job_bytes,
                .milliseconds_after = unmeasured_milliseconds};
  const FinishedJob finished = run_job(context_.process(command), job, history_, context_);
  return finished.outcome.out.empty() ? finished : refuse(finished.outcome.out);
}

FinishedJob Trimming::check_device_code(const Path& ptx) {
  const std::string text = read_file(ptx).value_or("");
  const auto name = line_after(text, lost_body_mark);
  if (!name) return success();
  return {{Outcome::End::exited, 1, "", std::string(lost_body_mark) + std::string(*name)}, {}};
}

FinishedJob Trimming::guard_launches(const Path& generated) {
  // nvcc specializes this template for each kernel that the GPU's text has instantiated.
  constexpr std::string_view unspecialized = "::cudaLaunchKernel(0, 0, 0, 0, 0, 0);";
  const std::string text = read_input(generated, SIZE_MAX - 1);
  if (contains(text, unspecialized))
    write_file(generated, replace_all(text, unspecialized, lost_body("a_kernel")));
  else if (contains(text, "__wrapper__device_stub_"))
    return refuse("this nvcc launches kernel templates in an unknown way");
  return success();
}

FinishedJob Trimming::refuse(const std::string& why) {
  const std::lock_guard<std::mutex> lock(mutex_);
  refusal_ = why;
  return {{Outcome::End::exited, 1}, {}};
}

std::string Trimming::refusal() const {
  const std::lock_guard<std::mutex> lock(mutex_);
  return refusal_;
}

TrimmedCompile run_trimmed(const Compile& compile, const Process& process, const Strings& added,
                           const Execution& how, CostHistory& history, const Context& context) {
  if (compile.product.spec->ending != ".o" || !searches_torchs_headers(compile)) return {};
  if (!how.launcher.empty()) return {.reason = "it goes through a launcher"};
  if (const std::string obstacle = obstacle_in_options(compile); !obstacle.empty())
    return {.reason = obstacle};
  const bool is_for_host = compile.tool == Tool::host;
  Strings host_command = is_for_host ? command_without_files(compile) : Strings();
  if (is_for_host && host_command.empty()) return {.reason = "its options are in a file"};
  append(host_command, added);

  const Strings there_before = list_folder(how.scratch);
  for (const Bodies bodies : {Bodies::guessed, Bodies::all}) {
    Trimming trimming(compile, bodies, history, context);
    std::optional<Executed> executed =
        is_for_host
            ? run_host_compiler({compile, process, shell_line(host_command), how.scratch, history,
                                 how.cache, context},
                                trimming)
            : run_split(compile, process, how.scratch, history, how.cache, &trimming, context);
    // Whoever stopped the compiler does not want another.
    if (executed && (executed->outcome.ok() || executed->outcome.end == Outcome::End::signalled))
      return {std::move(executed)};

    for (const auto& name : list_folder(how.scratch)) {
      if (!has(there_before, name)) remove_tree(how.scratch / name);
    }
    if (!executed) return {.reason = "nvcc's passes could not be run one by one"};
    if (const std::string refusal = trimming.refusal(); !refusal.empty())
      return {.reason = refusal == includes_no_torch ? "" : refusal};
    const std::string messages = executed->outcome.err + executed->outcome.out;
    context.log.detail("with trimmed headers, " + name_of(compile.source) + " " +
                       summary_of(messages));
    if (!contains(messages, lost_body_mark)) break;
  }
  return {.reason = "it did not compile with them trimmed"};
}

}  // namespace cudaop::core
