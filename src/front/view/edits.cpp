#include "front/view/edits.hpp"

#include "command/render.hpp"
#include "plan/nvcc.hpp"

namespace cudaop::core {
namespace {

void open_options_files(CommandLine& line) {
  for (const auto& argument : std::exchange(line.arguments, {})) {
    if (starts_with(argument.words[0], "--options-file") ||
        starts_with(argument.words[0], "-optf")) {
      line.add_last(argument.options);
    } else {
      line.arguments.push_back(argument);
    }
  }
}

/// Entries that stay keep their own words.
void replace_targets(CommandLine& line, Targets targets) {
  const bool for_lto = asks_for_device_lto(options_where(
      line.options(), [](const Option& one) { return one.meaning() == Meaning::gpu_code; }));
  open_options_files(line);
  line.remove([&](const Option& one) {
    return one.meaning() == Meaning::gpu_code &&
           (one.name() != "-gencode" ||
            !std::ranges::includes(targets, targets_named({one}), std::less()));
  });
  for (const Target kept : targets_named(line.options())) std::erase(targets, kept);
  Options added = target_options(targets);
  if (for_lto && line.has(Meaning::product)) ask_for_lto_code(added);
  line.add_last(added);
}

}  // namespace

Edit<CommandLine> drop_threads() {
  return {"drop --threads", "nvcc's passes get their cores from the job budget",
          [](CommandLine& line) {
            line.remove([](const Option& one) { return one.is(Tool::nvcc, "--threads"); });
          }};
}

Edit<CommandLine> drop_native_processor(Strings& notes) {
  const auto is_native = [](const Option& one) {
    return one.tool() == Tool::host && one.has(effect::native);
  };
  const auto change = [is_native, &notes](CommandLine& line) {
    if (std::ranges::none_of(line.options(), is_native)) return;
    open_options_files(line);
    for (auto& [words, options] : line.arguments) {
      if (std::erase_if(options, is_native) > 0) words = render(line.tool, options);
    }
    std::erase_if(line.arguments, [](const auto& argument) { return argument.words.empty(); });
    notes.emplace_back("dropped -march=native and its like, since the wheel is for other machines");
  };
  return {"drop -march=native", "other processors may lack the instructions of this one", change};
}

Edit<CommandLine> drop_views_compiler(const View& view) {
  return {"drop the view's compiler", "nvcc must not call CudaOp again",
          [&view](CommandLine& line) {
            line.remove([&](const Option& one) {
              return one.meaning() == Meaning::host_compiler &&
                     is_within(one.value, view.folder.string());
            });
          }};
}

Edit<CommandLine> narrow_targets(const TargetPolicy& policy, const Toolkit& toolkit,
                                 Strings& notes) {
  const auto change = [policy, &toolkit, &notes](CommandLine& line) {
    const Options options = line.options();
    // Such a file holds one target, and the build has chosen it for a use of its own.
    if (has_option(options, Tool::nvcc, "-cubin")) return;
    const bool one_target =
        has_option(options, Tool::nvcc, "-ptx") || has_option(options, Tool::nvcc, "-optix-ir");
    const bool narrows = policy.narrows && !one_target;
    const Targets given = targets_named(options);
    // nvcc's default and its words "all" and "native" are what it can make.
    if (given.empty() && (!narrows || policy.targets.empty())) return;
    Strings said;
    const Targets targets = fit_given_targets(given, {policy.targets, narrows}, toolkit, said);
    if (one_target && targets.size() > 1) return;
    append(notes, said);
    if (targets != given && !targets.empty()) replace_targets(line, targets);
  };
  return {"narrow the targets", "nvcc lacks some, or --arch names fewer", change};
}

Edit<CommandLine> replace_stand_ins(const std::vector<Targets>& stand_ins, const Targets& ordered) {
  const auto change = [=](CommandLine& line) {
    const Options options = line.options();
    const auto named = architectures_of(targets_named(options));
    if (named.empty() || named == architectures_of(ordered) ||
        has_option(options, Tool::nvcc, "-cubin") || has_option(options, Tool::nvcc, "-ptx") ||
        has_option(options, Tool::nvcc, "-optix-ir"))
      return;
    if (std::ranges::any_of(stand_ins,
                            [&](const Targets& list) { return architectures_of(list) == named; }))
      replace_targets(line, ordered);
  };
  return {"use the ordered targets", "the build's list only stands for those of --arch", change};
}

Edit<CommandLine> list_ordered_gpus(const Targets& ordered, const Path& headers) {
  const auto change = [=](CommandLine& line) {
    const Strings inputs = values_of(line.options(), Meaning::input);
    if (inputs.size() != 1 || name_of(inputs[0]) != "CMakeCUDACompilerABI.cu" || ordered.empty())
      return;
    Strings numbers;
    for (const Target target : ordered) add_once(numbers, std::to_string(target.arch.number));
    line.add_first({option(Tool::nvcc, "-D", "CUDAOP_ORDERED_GPUS=" + join(numbers, ",")),
                    option(Tool::nvcc, "-include",
                           (headers / "cudaop/detail/compiling/ordered_gpus.h").string())});
  };
  return {"list the ordered GPUs", "to CMake, native then means those of --arch", change};
}

Edit<CommandLine> fit_run_path(const View& view, const RealFolders& real) {
  const auto change = [&view, real](CommandLine& line) {
    const std::string views = view.folder.parent_path().string();
    const Layout layout = view.toolchain.cuda->toolkit.layout;
    // torch has loaded the toolkit's libraries before any extension.
    bool wanted = !has(values_of(line.options(), Meaning::library), "c10") &&
                  layout != Layout::installer && layout != Layout::distribution;
    for (auto& [words, options] : line.arguments) {
      const Options before = options;
      for (auto& one : options) {
        if (!one.is(Tool::linker, "-rpath") || !contains(one.value, views)) continue;
        Strings kept;
        for (const auto& folder : split(one.value, ":"))
          add_once(kept, is_within(folder, views) ? real.cudart.string() : folder);
        one.value = join(kept, ":");
        wanted = true;
      }
      if (options != before) words = render(line.tool, options);
    }
    for (const auto& folder : wanted ? real.libraries : Paths())
      line.add_last({option(Tool::linker, "-rpath", folder.string())});
  };
  return {"fit the run path", "what is built must find its libraries without the view", change};
}

}  // namespace cudaop::core
