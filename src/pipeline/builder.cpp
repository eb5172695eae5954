#include "pipeline/builder.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "cache/companions.hpp"
#include "cache/statistics.hpp"
#include "check/diagnose.hpp"
#include "check/link_check.hpp"
#include "discover/command_tools.hpp"
#include "run/execute.hpp"
#include "run/jobs.hpp"
#include "run/nvrtc_compile.hpp"
#include "run/shared_budget.hpp"

namespace cudaop::core {

/// What the cache needs to know of any kind of command.
struct Builder::Task {
  Shelf shelf;
  /// For people.
  std::string label;
  std::string output_name;
  bool reads_sources;
  SearchedFolders folders;
  Paths side_files;
  Stamps tools;
  std::function<Key()> key;
  /// Throws if the tool fails.
  std::function<Executed(const Path& scratch, const Path& output)> run;
};

Strings chosen_launcher(const Strings& given, const Context& context) {
  return given.empty() ? shell_words(context.environment.get("CUDAOP_LAUNCHER").value_or(""))
                       : given;
}

Builder::Builder(Rules rules, const Context& context)
    : rules_(std::move(rules)),
      context_(context),
      store_(rules_.use, context),
      held_(store_.own()) {
  if (rules_.use == Store::Use::copy_out && store_.lasts()) held_.start();
  if (rules_.use == Store::Use::load_in_place && context.environment.flag("CUDAOP_NO_COMPILE"))
    rules_.forbid_compiling = true;
  rules_.launcher = chosen_launcher(rules_.launcher, context);
}

Builder::Result Builder::obtain(const Compile& compile, const OnStart& on_start) const {
  const std::string label = name_of(compile.source);
  const auto key = [&] { return key_of(compile, hash_input(compile.source), context_); };
  const auto run = [&](const Path& scratch, const Path& output) {
    Executed executed =
        execute(compile, rules_.launcher, scratch, output, store_.lasting(), context_);
    throw_if_failed(executed.outcome, Stage::compile,
                    rules_.launcher.empty() ? compile.compiler : Path(rules_.launcher[0]), label);
    return executed;
  };
  return obtain(
      {Shelf::objects, label, "object.o", true, searched_folders(compile, context_.environment),
       side_files(compile), compile.helpers.stamps, key, run},
      on_start);
}

Builder::Result Builder::obtain(Link link, const OnStart& on_start) const {
  identify_surroundings(link, Search(context_));
  const std::string label = name_of(link.output);
  const auto key = [&] {
    Strings hashes;
    for (const auto& object : link.objects) {
      const auto held = held_.find(object);
      hashes.push_back(held ? held->output_hash : hash_input(object));
    }
    return key_of(link, hashes, context_);
  };
  const auto run = [&](const Path& scratch, const Path& output) {
    Link safe = link;
    for (auto& object : safe.objects) {
      if (const auto held = held_.find(object)) object = held->output;
    }
    Executed executed = execute(safe, scratch, output, store_.lasting(), context_);
    if (link.tool == Tool::host) check_undefined_symbols(output, safe, executed.outcome, context_);
    throw_if_failed(executed.outcome, Stage::link, link.compiler, label);
    return executed;
  };
  const Shelf shelf = link.tool == Tool::host ? Shelf::libraries : Shelf::objects;
  return obtain({shelf,
                 label,
                 label,
                 false,
                 searched_folders(link, context_.environment),
                 {},
                 link.helpers.stamps,
                 key,
                 run},
                on_start);
}

Builder::Result Builder::obtain(const KernelCompile& kernel) const {  // NOLINT(misc-no-recursion)
  const Path& source = kernel.compile.source;
  const auto key = [&] {
    return key_of(kernel, kernel.precompiles ? hash_text(kernel.heavy_start) : hash_input(source),
                  context_);
  };
  const auto run = [&](const Path& /*scratch*/, const Path& output) {
    const std::int64_t started = milliseconds_since_boot();
    Path header;
    if (!kernel.heavy_start.empty() && !kernel.precompiles) {
      KernelCompile first = kernel;
      first.precompiles = true;
      first.expression.clear();
      header = obtain(first).entry.output;
    }
    Executed executed = compile_with_nvrtc(kernel, header, output, context_);
    executed.cost.milliseconds = milliseconds_since_boot() - started;
    return executed;
  };
  return obtain({Shelf::objects,
                 (kernel.precompiles ? "the headers of " : "") + name_of(source),
                 kernel.precompiles ? "headers.pch" : "kernel.bin",
                 true,
                 searched_folders(kernel.compile, context_.environment),
                 {},
                 {},
                 key,
                 run},
                {});
}

Builder::Result Builder::obtain(const Task& task, const OnStart& on_start) const {
  const Cache& cache = store_.own();
  const std::string& label = task.label;
  Sightings sightings;
  for (int attempt = 1;; ++attempt) {
    const Key key = task.key();
    const Cache::Lookup lookup = store_.find(task.shelf, key, task.folders.movable);
    if (auto hit = take(task, lookup.entry, false)) return std::move(*hit);
    const Miss why =
        store_.explain_miss(lookup, key, label, task.reads_sources ? "the source" : "the objects");
    if (rules_.forbid_compiling) {
      throw Error(Failure::compile_forbidden,
                  label + " is not in the cache (" + why.text + "), and compiling is forbidden",
                  "fill the cache " + cache.root().parent_path().string() +
                      " beforehand, or allow compiling (CUDAOP_NO_COMPILE, no_compile)");
    }
    store_.prepare_for_writing();
    held_.start();
    const FileLock lock(cache.lock_file(key.hash()), label, context_);
    if (auto hit =
            take(task, cache.find(task.shelf, key.hash(), task.folders.movable).entry, false))
      return std::move(*hit);

    context_.log.detail("building " + label + ": " + why.text);
    if (on_start) on_start();
    std::string unsettled;
    if (auto result = build(task, key, why, sightings, unsettled)) return std::move(*result);
    if (attempt == 4) {
      throw Error(Failure::compile, unsettled + " keeps changing while " + label + " is built",
                  "build again when it is no longer being written");
    }
    context_.log.note(unsettled + " changed while " + label + " was built; building it again");
  }
}

std::optional<Builder::Result> Builder::take(const Task& task, std::optional<Entry> entry,
                                             bool built) const {
  if (!entry || !held_.add(*entry)) return std::nullopt;
  restore_companions(*held_.find(entry->output), task.side_files);
  if (!built) {
    context_.log.detail(task.label + " is in the cache");
    count_hit(store_.lasting(), counted::hit, *entry);
  }
  return Result{std::move(*entry), built};
}

std::optional<Builder::Result> Builder::build(const Task& task, const Key& key, const Miss& why,
                                              Sightings& sightings, std::string& unsettled) const {
  const Cache& cache = store_.own();
  const Workspace workspace(cache);
  const Stamps side_files = stamps_of(task.side_files);
  InputWatch watch(task.folders, workspace.path(), sightings);
  const Executed executed = task.run(workspace.path(), workspace.entry() / task.output_name);
  const RecordedInputs inputs =
      record_inputs(executed.read, task.reads_sources, task.folders, watch);
  unsettled = task.key().hash() != key.hash() ? task.label : watch.unsettled();
  sightings = watch.sightings();
  if (!unsettled.empty()) return std::nullopt;

  Log::relay(executed.outcome.out + executed.outcome.err);
  std::string untrackable =
      executed.untrackable.empty() ? inputs.untrackable : executed.untrackable;
  if (const Path tool = first_changed(task.tools); !tool.empty())
    untrackable = quote(tool.string()) + " changed during the build";
  const Path unwritten = first_unwritten(side_files);
  if (untrackable.empty() && !unwritten.empty())
    untrackable = "it did not write " + quote(unwritten.string());
  const bool reusable = untrackable.empty();
  count_run(store_.lasting(), reusable ? counted::miss : counted::uncached,
            reusable ? why.kind : untrackable, task.label, executed.cost);
  // Without working locks, another builder may have been quicker.
  if (auto other = take(task, cache.find(task.shelf, key.hash(), task.folders.movable).entry, true))
    return other;

  if (!reusable) context_.log.warning(task.label + " will be built every time: " + untrackable);
  keep_companions(workspace, executed.outcome, unwritten.empty() ? task.side_files : Paths());
  Entry entry{{}, task.output_name,          {}, task.label, inputs.record, {},
              {}, executed.cost.milliseconds};
  entry = store_.add(task.shelf, key, workspace, entry, reusable);
  unsettled = "the cache";
  if (!held_.add(entry)) return std::nullopt;
  return Result{std::move(entry), true, reusable};
}

void Builder::deliver(const Result& result, const Path& output) const {
  const Entry entry = held_.find(result.entry.output).value_or(result.entry);
  if (const Outcome stored = stored_outcome(entry); !result.built)
    Log::relay(stored.out + stored.err);
  copy_into_place(entry.output, output);
}

std::int64_t Builder::expected_milliseconds(const Compile& compile) const {
  return CostHistory(compile.source, store_.lasting())
      .total()
      .value_or(Cost{unmeasured_milliseconds})
      .milliseconds;
}

}  // namespace cudaop::core
