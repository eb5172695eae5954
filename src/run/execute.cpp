#include "run/execute.hpp"

#include "cache/statistics.hpp"
#include "command/depfile.hpp"
#include "command/nvcc_text.hpp"
#include "command/render.hpp"
#include "run/jobs.hpp"
#include "run/nvcc_split.hpp"
#include "run/nvrtc_compile.hpp"
#include "run/read_files.hpp"
#include "run/trimming.hpp"

namespace cudaop::core {
namespace {

/// The files that it read, by their whole paths, through each folder that could have led to them.
Paths whole_paths(const Paths& read, const Invocation& invocation, const Compile& original) {
  if (invocation.folder.empty()) return read;
  const Paths& folders = invocation.compile.movable_dirs;
  Paths whole;
  for (const auto& file : read) {
    whole.push_back(file.is_absolute() ? file : absolute_path(invocation.folder / file));
    for (std::size_t i = 1; i < folders.size(); ++i) {
      if (is_within(file.string(), folders[i].string()))
        whole.emplace_back(original.movable_dirs[i].string() +
                           file.string().substr(folders[i].size()));
    }
  }
  return whole;
}

/// Visits a step.
struct Executor {
  const Execution& how;
  const Context& context;

  Executed operator()(const Compile& compile) const {
    const std::string label = name_of(compile.source);
    if (how.scratch.empty())
      return as_written(*compile.spelling, compile.source,
                        {label, "compiler", bytes_to_compile(compile)});

    const Invocation invocation =
        compile.spelling ? Invocation{compile, how.launcher} : place(compile);
    const Compile& placed = invocation.compile;
    Strings command = render(invocation);
    const Strings added = how.lists_inputs ? listing_options(placed, how) : Strings();
    append(command, added);
    // A launcher may start a server, which would keep the folder's name after the folder is gone.
    Process process = compile.spelling ? process_for(command)
                                       : planned_process(command, how.launcher.empty()
                                                                      ? how.scratch
                                                                      : context.temporary_folder);
    process.folder = invocation.folder;
    const Stamps named = stamps_of(existing_named_files(compile.options));

    Executed executed = run_compile(placed, compile.source, process, added);
    executed.output = placed.output;
    if (!executed.outcome.ok() || !how.lists_inputs) return executed;

    find_read_files(executed, placed, how.scratch, context);
    executed.read.files = whole_paths(executed.read.files, invocation, compile);
    executed.read.files.push_back(compile.source);
    add_named_files(executed, compile.options, named);
    for (const auto& file : compile.spelling ? named_files(compile.options).possible : Paths()) {
      if (is_file(file)) executed.doubt = {Reason::option_names_file, quote(file.string())};
    }
    return executed;
  }

  Executed operator()(const Link& link) const {
    const Job job{name_of(link.output), "linker"};
    if (link.spelling) {
      Executed executed = as_written(*link.spelling, link.output, job);
      executed.output = link.output;
      return executed;
    }

    const Link placed = place(link);
    const Stamps named = stamps_of(existing_named_files(all_options(link)));
    Executed executed = as_job(planned_process(render(placed), how.scratch), link.output, job);
    executed.output = placed.output;
    Paths& files = executed.read.files;
    if (link.tool == Tool::host) {
      // The trace leaves out scripts, and the list is new to linkers.
      files = parse_link_trace(std::exchange(executed.outcome.out, {}));
      append(files, parse_link_depfile(read_file(how.scratch / "depfile").value_or("")));
      sort_unique(files);
    }
    add_named_files(executed, all_options(link), named);
    std::erase_if(files, [&](const Path& file) { return has(link.objects, file); });
    return executed;
  }

  Executed operator()(const KernelCompile& kernel) const {
    const Compile& compile = kernel.compile;
    context.log.detail("NVRTC " + shell_quote(compile.compiler.string()) + " " +
                       shell_line(render(Tool::nvrtc, compile.options)));
    const Path output = how.scratch / "made-kernel";
    // A running program waits for it, so it goes before the jobs of builds.
    const Job job{.label = name_of(compile.source),
                  .pass = "NVRTC",
                  .guessed_bytes = small_job_bytes,
                  .milliseconds_after = 1000 * unmeasured_milliseconds};
    Executed executed =
        as_job({.work = [&] { return run_nvrtc(kernel, output); }}, compile.source, job);
    executed.output = output;
    if (executed.outcome.ok()) guess_read_files(executed, kernel);
    return executed;
  }

 private:
  /// Gives a planned compile its output and depfile, and a source that nvcc can name.
  Invocation place(const Compile& compile) const {
    Invocation invocation = invocation_of(compile, how.launcher);
    Compile& placed = invocation.compile;
    placed.depfile = {how.scratch / "depfile"};
    // The passes get their cores from the budget instead.
    if (how.launcher.empty() && !context.environment.flag("CUDAOP_NO_SPLIT"))
      std::erase_if(placed.options,
                    [](const Option& one) { return one.is(Tool::nvcc, "--threads"); });
    if (compile.output.empty()) placed.output = how.scratch / "made-object.o";
    make_folders(absolute_path(placed.output).parent_path());
    if (compile.tool == Tool::nvcc &&
        !(nvcc_takes_source(compile.source) && nvcc_takes_source(real_path(compile.source)))) {
      placed.source = how.scratch / "source.cu";
      write_file(placed.source, "#include \"" + compile.source.string() + "\"\n");
    }
    return invocation;
  }

  /// The same for a planned link and its objects.
  Link place(Link link) const {
    link.output = how.scratch / (link.tool == Tool::nvcc ? "made-object.o" : "made-library");
    for (std::size_t i = 0; link.tool == Tool::nvcc && i < link.objects.size(); ++i) {
      if (is_plain_path(link.objects[i])) continue;
      const Path copy = how.scratch / (std::to_string(i) + link.objects[i].extension().string());
      copy_into_place(std::exchange(link.objects[i], copy), copy);
    }
    if (link.helpers.lists_inputs)
      prepend(link.options,
              {option(Tool::linker, "--dependency-file", (how.scratch / "depfile").string())});
    return link;
  }

  Process process_for(const Strings& command) const {
    if (!how.in_our_place) context.log.detail(shell_line(command));
    Process process = context.process(command);
    process.in_our_place = how.in_our_place;
    return process;
  }

  /// The planner has put nvcc's variables into the command already.
  Process planned_process(const Strings& command, const Path& temporary) const {
    Process process = process_for(command);
    process.environment.unset({"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"});
    process.environment.variables["TMPDIR"] = temporary.string();
    return process;
  }

  /// `file` is the one under whose name the costs are remembered.
  Executed as_job(Process process, const Path& file, const Job& job) const {
    CostHistory history(file, how.cache);
    auto [outcome, cost] = run_job(std::move(process), job, history, context);
    return {std::move(outcome), cost};
  }

  Executed as_written(const Spelling& spelling, const Path& file, const Job& job) const {
    Process process = process_for(spelling.command);
    // Of those who stand in for a compiler, only a view needs the messages, to explain a failure.
    process.with_our_streams = how.in_our_place && !context.waits_for_jobs;
    return as_job(std::move(process), file, job);
  }

  /// With torch's headers trimmed where that can be done, else as written.
  Executed run_compile(const Compile& placed, const Path& source, const Process& process,
                       const Strings& added) const {
    if (placed.trimmed_dirs.empty()) return run_passes(placed, source, process);
    CostHistory history(source, how.cache);
    TrimmedCompile trimmed = run_trimmed(placed, process, added, how, history, context);
    if (trimmed.executed) {
      count_run(how.cache, counted::trimmed, {});
      return std::move(*trimmed.executed);
    }
    if (!trimmed.reason.empty())
      context.log.detail(name_of(source) + " gets torch's headers whole: " + trimmed.reason);
    Executed executed = run_passes(placed, source, process);
    if (executed.outcome.ok() && !trimmed.reason.empty())
      count_run(how.cache, counted::untrimmed, trimmed.reason);
    return executed;
  }

  /// As a job for each of nvcc's passes where that can be done, else as one job.
  Executed run_passes(const Compile& placed, const Path& source, const Process& process) const {
    if (!how.launcher.empty()) {
      // MAX_JOBS with a launcher may be meant for other machines.
      const bool elsewhere = context.environment.get("MAX_JOBS").has_value();
      return as_job(
          process, source,
          {name_of(source), "launcher", elsewhere ? small_job_bytes : bytes_to_compile(placed)});
    }
    CostHistory history(source, how.cache);
    if (auto split = run_split(placed, process, how.scratch, history, how.cache,
                               /*trimming=*/nullptr, context))
      return std::move(*split);
    return as_job(process, source, {name_of(source), "compiler", bytes_to_compile(placed)});
  }
};

}  // namespace

Executed execute(const Step& step, const Execution& how, const Context& context) {
  Executed executed = std::visit(Executor{how, context}, step);
  const auto is_temporary = [&](const Path& file) {
    return !how.scratch.empty() && lies_in_any(file, {how.scratch});
  };
  std::erase_if(executed.read.files, is_temporary);
  if (executed.read.embedded) std::erase_if(*executed.read.embedded, is_temporary);
  return executed;
}

Invocation invocation_of(const Compile& compile, const Strings& launcher) {
  if (launcher.empty()) return plan_invocation(compile, launcher, {});
  const Path home = compile.source.parent_path();
  const Paths named = existing_named_files(compile.options);
  const Path empty = own_prefix() / "include/cudaop/detail/compiling/empty.cu";
  // Through a link, ".." would lead elsewhere.
  const bool possible = real_path(home) == home && std::ranges::all_of(named, [](const Path& file) {
                          return file.is_absolute();
                        });
  return plan_invocation(compile, launcher,
                         {possible, is_file(empty) && nvcc_takes_source(empty) ? empty : Path()});
}

}  // namespace cudaop::core
