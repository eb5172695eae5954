#include "command/command.hpp"

#include <map>

#include "arch/arch_list.hpp"

namespace cudaop::core {

Strings values_of(const Options& options, Meaning meaning) {
  Strings values;
  for (const auto& one : options) {
    if (one.meaning() == meaning) values.push_back(one.value);
  }
  return values;
}

Paths fixed_include_dirs(const Compile& compile) {
  Paths folders;
  if (compile.movable_dirs.empty()) folders.push_back(parent_or_here(compile.source));
  const Strings listed = to_strings(compile.movable_dirs);
  const std::unordered_set<std::string> movable(listed.begin(), listed.end());
  for (const auto& one : compile.options) {
    const Meaning meaning = one.meaning();
    if (meaning == Meaning::other_include_dir ||
        (meaning == Meaning::include_dir && !movable.contains(one.value)))
      folders.emplace_back(one.value);
    // A forced include is looked for in the working folder first.
    if (meaning == Meaning::forced_include && !starts_with(one.value, "/"))
      folders.emplace_back(".");
  }
  append(folders, compile.builtin_dirs);
  remove_repeats(folders);
  return folders;
}

bool has_debug_information(const Compile& compile) {
  return std::ranges::any_of(compile.options, [](const Option& one) { return one.name() == "-g"; });
}

bool defines(const Compile& compile, std::string_view macro) {
  return std::ranges::any_of(compile.options, [&](const Option& one) {
    return one.name() == "-D" && one.value.substr(0, one.value.find('=')) == macro;
  });
}

Paths side_files(const Compile& compile) {
  Paths files;
  for (const auto& one : compile.options) {
    if (one.has(effect::writes_files) && !one.spec->ending.empty())
      add_once(files, Path(compile.output).replace_extension(std::string(one.spec->ending)));
  }
  return files;
}

NamedFiles named_files(const Options& options) {
  NamedFiles files;
  for (const auto& one : options) {
    if (one.has(effect::reads_file)) add_once(files.read, one.value);
    if (!one.has(effect::may_name_file)) continue;
    // Of a member of a family, as -fname=value, only the value can be a file.
    const std::string_view text =
        one.name() == "-f" ? line_after(one.value, "=").value_or("") : one.value;
    if (text.empty()) continue;
    add_once(files.possible, std::string(text));
    for (const auto& part : split(text, ",=@ ")) {
      if (part[0] != '-') add_once(files.possible, part);
    }
  }
  return files;
}

Options all_options(const Link& link) {
  Options all = link.options;
  append(all, link.libraries);
  return all;
}

bool asks_for_relocatable_code(const Options& options) {
  bool relocatable = false;
  for (const auto& one : options) {
    if (one.is(Tool::nvcc, "-rdc")) relocatable = one.value == "true";
    if (one.is(Tool::nvcc, "-dc")) relocatable = true;
  }
  return relocatable || asks_for_device_lto(options);
}

bool asks_for_device_lto(const Options& options) {
  return std::ranges::any_of(options, [](const Option& one) {
    return one.is(Tool::nvcc, "-dlto") || one.is(Tool::nvcc, "-lto") ||
           (one.meaning() == Meaning::gpu_code && contains(one.value, "lto_"));
  });
}

Targets targets_named(const Options& options) {
  Targets targets;
  for (const auto& one : options) {
    if (one.meaning() != Meaning::gpu_code) continue;
    const bool is_arch = one.name() == "-arch";
    const auto is_another_arch = [](const Option& other) { return other.is(Tool::nvcc, "-arch"); };
    if (is_arch && (has_option(options, Tool::nvcc, "-code") ||
                    std::any_of(&one + 1, options.data() + options.size(), is_another_arch)))
      continue;
    const std::string codes =
        replace_all(line_after(one.value, "code=").value_or(one.value), "lto_", "sm_");
    for (const Target target : parse_arch_list(codes).targets) {
      targets.push_back(target);
      if (is_arch) targets.push_back({target.arch, Code::ptx});
    }
  }
  sort_unique(targets);
  return targets;
}

std::optional<int> standard_named(std::string_view name) {
  static const std::map<std::string_view, int> drafts = {
      {"1y", 14}, {"1z", 17}, {"2a", 20}, {"2b", 23}, {"2c", 26}};
  const auto year = line_after(name, "++").value_or("");
  if (const auto draft = drafts.find(year); draft != drafts.end()) return draft->second;
  const auto number = parse_integer(year);
  return number && *number > 10 && *number < 98 ? std::optional(static_cast<int>(*number))
                                                : std::nullopt;
}

}  // namespace cudaop::core
