#include "pipeline/builder.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "cache/companions.hpp"
#include "check/diagnose.hpp"
#include "check/link_check.hpp"
#include "run/execute.hpp"
#include "run/nvrtc_compile.hpp"

namespace cudaop::core {

/// What the cache needs to know of any kind of command.
struct Builder::Job {
  Shelf shelf;
  /// For people.
  std::string label;
  std::string output_name;
  bool reads_sources;
  SearchedFolders folders;
  Paths side_files;
  std::function<Key()> key;
  /// Throws if the tool fails.
  std::function<Executed(const Path& scratch, const Path& output)> run;
};

Strings chosen_launcher(const Strings& given, const Context& context) {
  return given.empty() ? shell_words(context.environment.get("CUDAOP_LAUNCHER").value_or(""))
                       : given;
}

Builder::Builder(Rules rules, const Context& context)
    : rules_(std::move(rules)), context_(context), store_(rules_.use, context) {
  if (rules_.use == Store::Use::load_in_place && context.environment.flag("CUDAOP_NO_COMPILE"))
    rules_.forbid_compiling = true;
  rules_.launcher = chosen_launcher(rules_.launcher, context);
}

Builder::Result Builder::obtain(const Compile& compile, const OnStart& on_start) const {
  const std::string label = name_of(compile.source);
  const auto key = [&] { return key_of(compile, hash_input(compile.source), context_); };
  const auto run = [&](const Path& scratch, const Path& output) {
    Executed executed = execute(compile, rules_.launcher, scratch, output, context_);
    throw_if_failed(executed.outcome, Stage::compile,
                    rules_.launcher.empty() ? compile.compiler : Path(rules_.launcher[0]), label);
    return executed;
  };
  return obtain({Shelf::objects, label, "object.o", true,
                 searched_folders(compile, context_.environment), side_files(compile), key, run},
                on_start);
}

Builder::Result Builder::obtain(const Link& link, const OnStart& on_start) const {
  const std::string label = name_of(link.output);
  const auto key = [&] {
    Strings hashes;
    for (const auto& object : link.objects) hashes.push_back(hash_input(object));
    return key_of(link, hashes, context_);
  };
  const auto run = [&](const Path& scratch, const Path& output) {
    Executed executed = execute(link, scratch, output, context_);
    if (link.tool == Tool::host) check_undefined_symbols(output, link, executed.outcome, context_);
    throw_if_failed(executed.outcome, Stage::link, link.compiler, label);
    return executed;
  };
  const Shelf shelf = link.tool == Tool::host ? Shelf::libraries : Shelf::objects;
  return obtain(
      {shelf, label, label, false, searched_folders(link, context_.environment), {}, key, run},
      on_start);
}

Builder::Result Builder::obtain(const KernelCompile& kernel) const {
  const Path& source = kernel.compile.source;
  const auto key = [&] { return key_of(kernel, hash_input(source), context_); };
  const auto run = [&](const Path& /*scratch*/, const Path& output) {
    return compile_with_nvrtc(kernel, output, context_);
  };
  return obtain({Shelf::objects,
                 name_of(source),
                 "kernel.bin",
                 true,
                 searched_folders(kernel.compile, context_.environment),
                 {},
                 key,
                 run},
                {});
}

Builder::Result Builder::obtain(const Job& job, const OnStart& on_start) const {
  const Log& log = context_.log;
  const Cache& cache = store_.own();
  const std::string& label = job.label;
  const auto hit = [&](Entry entry, bool built) {
    restore_companions(entry, job.side_files);
    return Result{std::move(entry), built};
  };
  Sightings sightings;
  for (int attempt = 1;; ++attempt) {
    const Key key = job.key();
    Cache::Lookup lookup = store_.find(job.shelf, key, job.folders.movable);
    if (lookup.entry) {
      log.detail(label + " is in the cache");
      return hit(std::move(*lookup.entry), false);
    }
    const std::string why =
        store_.explain_miss(lookup, key, label, job.reads_sources ? "the source" : "the objects");
    if (rules_.forbid_compiling) {
      throw Error(Failure::compile_forbidden,
                  label + " is not in the cache (" + why + "), and compiling is forbidden",
                  "fill the cache " + cache.root().parent_path().string() +
                      " beforehand, or allow compiling (CUDAOP_NO_COMPILE, no_compile)");
    }
    store_.prepare_for_writing();
    const FileLock lock(cache.lock_file(key.hash()), label, context_);
    if ((lookup = cache.find(job.shelf, key.hash(), job.folders.movable)).entry)
      return hit(std::move(*lookup.entry), false);

    log.detail("building " + label + ": " + why);
    if (on_start) on_start();
    const Workspace workspace(cache);
    const std::int64_t started = begin_watching_inputs();
    const Executed executed = job.run(workspace.path(), workspace.entry() / job.output_name);
    RecordedInputs inputs =
        record_inputs(executed.read, job.reads_sources, job.folders, started, sightings);
    if (job.key().hash() != key.hash()) inputs.unsettled = label;
    if (!inputs.unsettled.empty()) {
      if (attempt == 4) {
        throw Error(Failure::compile,
                    inputs.unsettled + " keeps changing while " + label + " is built",
                    "build again when it is no longer being written");
      }
      log.note(inputs.unsettled + " changed while " + label + " was built; building it again");
      sightings = std::move(inputs.sightings);
      continue;
    }

    Log::relay(executed.outcome.out + executed.outcome.err);
    // Without working locks, another builder may have been quicker.
    if ((lookup = cache.find(job.shelf, key.hash(), job.folders.movable)).entry)
      return hit(std::move(*lookup.entry), true);
    std::string untrackable = keep_companions(workspace, executed.outcome, job.side_files, started);
    for (const std::string& reason : {inputs.untrackable, executed.untrackable}) {
      if (!reason.empty()) untrackable = reason;
    }
    if (!untrackable.empty()) log.warning(label + " will be built every time: " + untrackable);
    Entry entry =
        cache.publish(job.shelf, untrackable.empty() ? key.hash() : hash_text(random_name()),
                      workspace, job.output_name, label, inputs.record);
    store_.note_added(entry, key);
    return {std::move(entry), true};
  }
}

void deliver(const Builder::Result& result, const Path& output) {
  if (const Outcome stored = stored_outcome(result.entry); !result.built)
    Log::relay(stored.out + stored.err);
  copy_into_place(result.entry.output, output);
}

}  // namespace cudaop::core
