#include "pipeline/serve_compile.hpp"

#include <sys/stat.h>

#include <cstring>

#include "base/error.hpp"
#include "cache/companions.hpp"
#include "cache/statistics.hpp"
#include "cache/store.hpp"
#include "command/parse_command.hpp"
#include "discover/command_tools.hpp"
#include "pipeline/builder.hpp"
#include "pipeline/fast_compile.hpp"
#include "run/execute_as_given.hpp"
#include "run/jobs.hpp"

namespace cudaop::core {
namespace {

/// Runs `work`, and returns why it failed, if it did. No trouble of ours may fail the build.
template <typename Work>
std::string trouble_with(const Work& work) {
  try {
    work();
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    return error.cause();
  } catch (const std::exception& error) {
    return error.what();
  }
  return {};
}

[[noreturn]] void give_up(const std::string& reason) { throw Error(Failure::cache, reason); }

/// The files that it writes apart from its output.
Paths other_outputs(const Compile& compile) {
  Paths files = side_files(compile);
  if (compile.depfile) files.push_back(compile.depfile->file);
  return files;
}

/// A hit replaces its files by renaming, which is what the compiler's writing comes to only for an
/// ordinary file in a folder that is there.
void check_outputs(const Compile& compile) {
  Paths files = other_outputs(compile);
  files.push_back(compile.output);
  Paths seen = {real_path(compile.source)};
  for (const auto& file : files) {
    struct stat status {};
    const bool exists = ::lstat(file.c_str(), &status) == 0;
    if (file.empty() ||
        (exists &&
         (!S_ISREG(status.st_mode) || status.st_nlink > 1 || ::access(file.c_str(), W_OK) != 0)) ||
        ::access(absolute_path(file).parent_path().c_str(), W_OK | X_OK) != 0 ||
        has(seen, real_path(file)))
      give_up(quote(file.string()) + " is no ordinary file of its own that can be written");
    seen.push_back(real_path(file));
  }
}

class CompileServer {
 public:
  CompileServer(Compile compile, const Context& context)
      : compile_(std::move(compile)),
        context_(context),
        label_(name_of(compile_.source)),
        style_(message_style(context.environment, terminal_width())) {}

  /// Throws only before the compiler has given its verdict.
  Served serve(bool in_any_folder) {
    check_outputs(compile_);
    const Version nvcc = identify_tools(compile_, Search(context_));
    apply_fast_compile(compile_, nvcc, context_);
    if (in_any_folder) {
      compile_.real_source = compile_.source;
      compile_.movable_dirs = {compile_.source.has_parent_path() ? compile_.source.parent_path()
                                                                 : "."};
      for (const auto& folder : values_of(compile_.options, Meaning::include_dir)) {
        if (!starts_with(folder, "/")) add_once(compile_.movable_dirs, folder);
      }
    }
    const Store store(Store::Use::copy_out, context_);
    const Key key = current_key();
    const Cache::Lookup lookup = store.find(Shelf::objects, key, compile_.movable_dirs, style_);
    if (lookup.entry) return {restore(*lookup.entry, store), true};

    const Miss why = store.explain_miss(lookup, key, label_, "the source");
    context_.log.detail("building " + label_ + ": " + why.text);
    Paths outputs = other_outputs(compile_);
    outputs.push_back(compile_.output);
    const Stamps unwritten = stamps_of(outputs);
    const SearchedFolders folders = searched_folders(compile_, context_.environment);
    InputWatch watch(folders, store.own().work_folder());
    const Executed executed =
        execute_as_given(compile_, chosen_launcher({}, context_), store.lasting(), context_);
    if (executed.outcome.end == Outcome::End::not_started)
      give_up("the compiler " + executed.outcome.ending());
    if (executed.outcome.ok()) {
      const std::string trouble = trouble_with([&] {
        if (const Path file = first_unwritten(unwritten); !file.empty())
          give_up("it did not write " + quote(file.string()));
        keep(store, key, executed, folders, watch);
      });
      if (!trouble.empty()) context_.log.detail("not cached: " + trouble);
      count_run(store.lasting(), trouble.empty() ? counted::miss : counted::uncached,
                trouble.empty() ? why.kind : trouble, label_, executed.cost);
    }
    return {executed.outcome};
  }

 private:
  Key current_key() const { return key_of(compile_, hash_input(compile_.source), context_); }

  Outcome restore(const Entry& entry, const Store& store) const {
    Outcome outcome = stored_outcome(entry);
    restore_companions(entry, other_outputs(compile_));
    copy_into_place(entry.output, compile_.output);
    context_.log.detail(label_ + " is in the cache");
    count_hit(store.lasting(), counted::hit, entry);
    return outcome;
  }

  void keep(const Store& store, const Key& key, const Executed& executed,
            const SearchedFolders& folders, InputWatch& watch) const {
    if (!store.lasts()) give_up("the cache is switched off or cannot be written");
    if (!executed.untrackable.empty()) give_up(executed.untrackable);
    const RecordedInputs inputs = record_inputs(executed.read, true, folders, watch);
    if (!inputs.untrackable.empty()) give_up(inputs.untrackable);
    if (!inputs.reads_clock.empty()) give_up(inputs.reads_clock + " may read the clock");
    for (const auto& path : {watch.unsettled(), first_changed(compile_.helpers.stamps).string()}) {
      if (!path.empty()) give_up(path + " may have changed during the compile");
    }
    const ParsedCommand again = parse_command(compile_.tool, compile_.spelling->command,
                                              context_.environment, read_options_from_disk);
    if (current_key().hash() != key.hash() || !again.compile ||
        again.compile->spelling->texts != compile_.spelling->texts)
      give_up("its source or options changed during the compile");

    store.prepare_for_writing();
    const Workspace workspace(store.own());
    keep_companions(workspace, executed.outcome, other_outputs(compile_));
    const std::string name = "object" + std::string(compile_.product.spec->ending);
    copy_into_place(compile_.output, workspace.entry() / name);
    const bool silent = executed.outcome.out.empty() && executed.outcome.err.empty();
    store.add(Shelf::objects, key, workspace,
              {{},
               name,
               {},
               label_,
               inputs.record,
               {},
               silent ? "" : style_,
               executed.cost.milliseconds});
  }

  Compile compile_;
  const Context& context_;
  std::string label_;
  std::string style_;
};

/// Only the job budget and the statistics take part.
Outcome run_uncached(const Compile& compile, const Strings& command, const std::string& reason,
                     const Context& context) {
  std::optional<Store> store;
  trouble_with([&] { store.emplace(Store::Use::copy_out, context); });
  const Cache* cache = store ? store->lasting() : nullptr;
  Process process = context.process(command);
  process.in_our_place = true;
  // Only a view needs the messages, to explain a failure.
  process.with_our_streams = !context.waits_for_jobs;
  CostHistory history(compile.source, cache);
  const std::string label = name_of(compile.source);
  auto [outcome, cost] =
      run_job(std::move(process), {label, "compiler", bytes_to_compile(compile)}, history, context);
  if (outcome.ok()) count_run(cache, counted::uncached, reason, label, cost);
  return outcome;
}

}  // namespace

Served serve_compile(const Strings& command, const Context& context, bool in_any_folder) {
  fast_compile_level(context.environment);  // A wrong one is an error, and no reason not to cache.
  const auto tool = tool_named(command.at(0));
  ParsedCommand parsed{std::nullopt, quote(command[0]) + " is not nvcc, gcc or clang"};
  std::optional<Served> served;
  const std::string trouble = trouble_with([&] {
    if (tool) parsed = parse_command(*tool, command, context.environment, read_options_from_disk);
    if (!parsed.doubt.empty()) give_up(parsed.doubt);
    served = CompileServer(*parsed.compile, context).serve(in_any_folder);
  });
  if (served) return std::move(*served);

  context.log.detail("not cached: " + trouble);
  if (parsed.compile) {
    Outcome outcome = run_uncached(*parsed.compile, command, trouble, context);
    if (outcome.end != Outcome::End::not_started) return {std::move(outcome)};
  }
  const int error = become(command);
  // The statuses are a shell's.
  return {{Outcome::End::exited, error == ENOENT ? 127 : 126, "",
           "error: cannot run " + command[0] + ": " + std::strerror(error) +
               "\nfix: name the compiler first, as in: cudaop compile nvcc -c op.cu\n"}};
}

}  // namespace cudaop::core
