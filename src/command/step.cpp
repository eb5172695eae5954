#include "command/step.hpp"

#include "command/nvcc_text.hpp"

namespace cudaop::core {
namespace {

/// A debugger or profiler needs the sources' real paths.
bool records_paths(const Strings& command) {
  return std::any_of(command.begin(), command.end(), [](const std::string& word) {
    const std::string option = starts_with(word, "-Xcompiler=") ? word.substr(11) : word;
    return (starts_with(option, "-g") && option != "-g0" && !starts_with(option, "-gencode")) ||
           contains(option, "-prefix-map=") || starts_with(option, "-fsanitize") ||
           starts_with(option, "-flto") ||
           has(Strings{"-G", "--debug", "--device-debug", "-lineinfo", "--generate-line-info"},
               option);
  });
}

/// Replaces an option of the host compiler, also where it is on its way through nvcc.
void replace_option(Strings& options, const std::string& from, const std::string& to) {
  std::replace(options.begin(), options.end(), from, to);
  std::replace(options.begin(), options.end(), through_to_host({from}).front(),
               through_to_host({to}).front());
}

std::string prefix_map(const Path& folder) { return "-ffile-prefix-map=" + folder.string() + "/="; }

}  // namespace

Strings command_line(const Step& step, const Path& output, const Path& depfile,
                     const std::string& seed) {
  Strings line = step.command;
  append(line, step.path_options);
  // Otherwise the object would depend on the source's folder.
  if (step.kind == Step::Kind::cuda_compile) {
    append(line,
           {"-Xcudafe", "--orig_src_path_name=" + seed, "-Xcicc", "--orig_src_path_name=" + seed});
  }
  if (step.compiles()) append(line, {"-MD", "-MF", depfile.string(), "-c"});
  if (step.kind == Step::Kind::link) line.emplace_back("-Wl,--trace");
  append(line, to_strings(step.inputs));
  append(line, {"-o", output.string()});
  append(line, step.trailing);
  return line;
}

Strings portable_command(const Step& step) {
  Strings command = step.command;
  for (std::size_t i = 0; i < step.movable_dirs.size(); ++i) {
    replace_option(command, "-I" + step.movable_dirs[i].string(), "-I<" + std::to_string(i) + ">");
  }
  return command;
}

Step seen_from_source(Step step) {
  const Path home = step.movable_dirs.at(0);
  for (auto& folder : step.movable_dirs) {
    const Path relative = folder.lexically_relative(home);
    replace_option(step.command, "-I" + folder.string(), "-I" + relative.string());
    replace_option(step.path_options, prefix_map(folder), prefix_map(relative));
    folder = relative;
  }
  step.inputs[0] = step.inputs[0].filename();
  return step;
}

void locate_inputs(Step& step, const Strings& options, const Paths& builtin, const Paths& foreign) {
  const bool movable = !records_paths(step.command);
  (movable ? step.movable_dirs : step.fixed_dirs).push_back(step.inputs.at(0).parent_path());
  for (std::size_t i = 0; i < options.size(); ++i) {
    for (const std::string prefix : {"-I", "-isystem", "-iquote", "-idirafter"}) {
      if (!starts_with(options[i], prefix)) continue;
      const bool joined = options[i] != prefix || i + 1 == options.size();
      const Path folder = joined ? options[i].substr(prefix.size()) : options[i + 1];
      add_once(movable && joined && prefix == "-I" && folder.is_absolute() ? step.movable_dirs
                                                                           : step.fixed_dirs,
               folder);
    }
    // A forced include is looked for in the working folder first.
    if (starts_with(options[i], "-include")) {
      const Path file = options[i] != "-include" || i + 1 == options.size() ? options[i].substr(8)
                                                                            : options[i + 1];
      if (!file.is_absolute()) add_once(step.fixed_dirs, ".");
    }
  }
  for (const auto& folder : builtin) add_once(step.fixed_dirs, folder);
  if (!movable) return;

  // The last matching option counts, so inner folders come last. "=" would end the folder's name.
  Paths hidden = step.movable_dirs;
  append(hidden, foreign);
  sort_unique(hidden);
  for (const auto& folder : hidden) {
    if (folder != "/" && !contains(folder.string(), "="))
      step.path_options.push_back(prefix_map(folder));
  }
  if (step.kind == Step::Kind::cuda_compile) step.path_options = through_to_host(step.path_options);
}

}  // namespace cudaop::core
