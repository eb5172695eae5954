#include "engine/engine.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "cache/companions.hpp"
#include "cache/statistics.hpp"
#include "check/diagnose.hpp"
#include "check/link_check.hpp"
#include "command/parse_command.hpp"
#include "engine/profile.hpp"
#include "run/jobs.hpp"
#include "run/nvrtc_compile.hpp"

namespace cudaop::core {

/// One try at a step. A step whose inputs change while it runs gets another.
struct Engine::Attempt {
  const Step& step;
  const Profile& profile;
  Verdict verdict;
  Key key = {};
  std::optional<FileLock> lock = {};
  /// One of these two holds the temporary files.
  std::optional<Workspace> workspace = {};
  std::optional<TemporaryFolder> temporary = {};
  Execution how = {};
  SearchedFolders folders = {};
  std::optional<InputWatch> watch = {};
  /// Of the files that the tool must write, from before it ran.
  Stamps unwritten = {};
};

Engine::Engine(Policy policy, const Context& context)
    : policy_(std::move(policy)),
      context_(context),
      style_(policy_.stands_in ? message_style(context.environment, terminal_width()) : ""),
      store_(policy_.use, context),
      held_(store_.own()) {
  const bool loads = policy_.use == Store::Use::load_in_place;
  if (!loads && !policy_.stands_in && store_.lasts()) held_.start();
  if (loads && context.environment.flag("CUDAOP_NO_COMPILE")) policy_.may_compile = false;
  policy_.launcher = chosen_launcher(policy_.launcher, context);
}

Done Engine::run(const Step& step, const std::function<void()>& on_start) const {
  constexpr int most_attempts = 4;
  const Log& log = context_.log;
  const Profile profile = std::visit([](const auto& one) { return profile_of(one); }, step);
  const std::string& label = profile.label;
  Sightings sightings;
  for (int count = 1;; ++count) {
    Attempt attempt{step, profile, profile.doubt.value_or(Verdict{})};
    attempt.how = {.cache = store_.lasting(), .in_our_place = policy_.stands_in};
    Verdict& verdict = attempt.verdict;
    const auto use_cache = [&](const std::function<void()>& work) {
      if (!policy_.stands_in) return work();
      verdict = trouble_with(work).value_or(verdict);
    };

    // Look up.
    Done done;
    if (!profile.doubt) {
      use_cache([&] {
        auto entry = look_up(attempt);
        if (!entry && !policy_.only_looks_up) prepare(attempt, sightings);
        if (!entry) return;
        done = {stored_outcome(*held_.find(entry->output), profile.roots.installed),
                verdict = {Reason::hit}, std::move(*entry), profile.roots};
      });
    }
    if (verdict.reason == Reason::hit) {
      log.detail(label + " is in the cache");
      count_hit(store_.lasting(), counted::hit, done.entry);
      return done;
    }
    if (policy_.only_looks_up) return {{}, verdict};

    // Run.
    const bool was_miss = verdict.is_miss();
    log.detail((was_miss ? "building " + label : "not cached") + ": " + verdict.sentence());
    if (on_start) on_start();
    Executed executed = execute(with_inputs_in_place(step), attempt.how, context_);
    if (!policy_.stands_in) check(step, executed);
    if (!executed.outcome.ok()) return {executed.outcome, verdict};

    // Record the inputs, and store.
    if (was_miss) use_cache([&] { done.entry = keep(attempt, executed); });
    if (verdict.reason == Reason::changed_meanwhile && !policy_.stands_in) {
      if (count == most_attempts) {
        throw Error(Failure::compile,
                    verdict.subject + " keeps changing while " + label + " is built",
                    "build again when it is no longer being written");
      }
      log.note(verdict.subject + " changed while " + label + " was built; building it again");
      sightings = attempt.watch->sightings();
      continue;
    }

    const bool is_planned = profile.given_output.empty();
    if (is_planned) Log::relay(executed.outcome.out + executed.outcome.err);
    if (was_miss && verdict.is_uncached()) {
      is_planned ? log.warning(label + " will be built every time: " + verdict.sentence())
                 : log.detail("not cached: " + verdict.sentence());
    }
    if (!profile.doubt || !std::holds_alternative<Link>(step)) {
      count_run(store_.lasting(), verdict.is_miss() ? counted::miss : counted::uncached,
                verdict.counted_as(), label, executed.cost);
    }
    return {executed.outcome, verdict, done.entry, profile.roots};
  }
}

Key Engine::current_key(const Step& step) const {
  if (const auto* compile = std::get_if<Compile>(&step))
    return key_of(*compile, hash_input(compile->source), context_);
  if (const auto* kernel = std::get_if<KernelCompile>(&step)) {
    return key_of(
        *kernel,
        kernel->precompiles ? hash_text(kernel->heavy_start) : hash_input(kernel->compile.source),
        context_);
  }
  Strings hashes;
  for (const auto& object : std::get<Link>(step).objects) {
    const auto held = held_.find(object);
    hashes.push_back(held ? held->output_hash : hash_input(object));
  }
  return key_of(std::get<Link>(step), hashes, context_);
}

/// On a miss, the attempt gets the reason, and the lock that makes others wait for it.
std::optional<Entry> Engine::look_up(Attempt& attempt) const {
  const Profile& profile = attempt.profile;
  const Key& key = attempt.key = current_key(attempt.step);
  Cache::Lookup lookup = store_.find(profile.shelf, key, profile.roots, style_);
  if (take(attempt, lookup.entry)) return std::move(lookup.entry);

  attempt.verdict =
      store_.explain_miss(lookup, key, profile.label,
                          profile.read_as == ReadAs::sources ? "the source" : "the objects");
  const Cache& cache = store_.own();
  if (!policy_.may_compile) {
    throw Error(Failure::compile_forbidden,
                profile.label + " is not in the cache (" + attempt.verdict.sentence() +
                    "), and compiling is forbidden",
                "fill the cache " + cache.root().parent_path().string() +
                    " beforehand, or allow compiling (CUDAOP_NO_COMPILE, no_compile)");
  }
  if (policy_.use == Store::Use::load_in_place) store_.prepare_for_writing();
  // Trouble with the cache shows again when the result is stored.
  if (policy_.use == Store::Use::copy_out) trouble_with([&] { store_.prepare_for_writing(); });
  if (!policy_.waits_for_others) return std::nullopt;
  held_.start();
  attempt.lock.emplace(cache.lock_file(key.hash()), profile.label, context_);
  const auto entry = cache.find(profile.shelf, key.hash(), profile.roots).entry;
  return take(attempt, entry) ? entry : std::nullopt;
}

/// Puts the entry's files where the tool would have. False if there is none, or it is gone already.
bool Engine::take(const Attempt& attempt, const std::optional<Entry>& entry) const {
  if (!entry || !held_.add(*entry)) return false;
  const Profile& profile = attempt.profile;
  restore_companions(*held_.find(entry->output), profile.side_files, profile.roots.installed);
  if (!profile.given_output.empty()) copy_into_place(entry->output, profile.given_output);
  return true;
}

/// Makes the folders for a run, and starts to watch the step's inputs.
void Engine::prepare(Attempt& attempt, const Sightings& earlier) const {
  attempt.unwritten = stamps_of(attempt.profile.written());
  attempt.folders = searched_folders(attempt.step, context_.environment);
  const Path work = store_.own().work_folder();
  attempt.watch.emplace(attempt.folders, work, earlier);
  // A build whose result is copied out must not depend on room in the cache.
  attempt.how.scratch = policy_.use == Store::Use::load_in_place && is_plain_path(work)
                            ? attempt.workspace.emplace(store_.own()).path()
                            : attempt.temporary.emplace(context_.temporary_folder).path();
  attempt.how.launcher = policy_.launcher;
  if (policy_.stands_in && !store_.lasts()) {
    attempt.verdict = {Reason::cache_off};
    attempt.how.lists_inputs = false;
  }
}

/// A link gets its objects from where pruning cannot reach them, and a kernel its precompiled
/// header, which is a step of its own.
Step Engine::with_inputs_in_place(Step step) const {
  if (auto* link = std::get_if<Link>(&step)) {
    for (auto& object : link->objects) {
      if (const auto held = held_.find(object)) object = held->output;
    }
  }
  auto* kernel = std::get_if<KernelCompile>(&step);
  if (kernel != nullptr && !kernel->heavy_start.empty() && !kernel->precompiles) {
    KernelCompile headers = *kernel;
    headers.precompiles = true;
    headers.expression.clear();
    kernel->header = run(headers).entry.output;
  }
  return step;
}

/// Throws, with the cause if it is known, unless the tool has succeeded and a library would load.
void Engine::check(const Step& step, Executed& executed) const {
  Outcome& outcome = executed.outcome;
  if (const auto* kernel = std::get_if<KernelCompile>(&step))
    return throw_if_failed(outcome, *kernel);
  if (const auto* compile = std::get_if<Compile>(&step)) {
    const bool has_launcher = !policy_.launcher.empty() && !compile->spelling;
    return throw_if_failed(outcome, Stage::compile,
                           has_launcher ? policy_.launcher[0] : compile->compiler,
                           name_of(compile->source), compile->toolkit.get());
  }
  const Link& link = std::get<Link>(step);
  if (policy_.checks_symbols && link.tool == Tool::host && outcome.ok()) {
    check_undefined_symbols(executed.output, link, outcome, context_);
    if (!outcome.ok()) remove_tree(executed.output);
  }
  throw_if_failed(outcome, Stage::link, link.compiler, name_of(link.output), link.toolkit.get());
}

/// Why the result of a run must not be used again, if so.
std::optional<Verdict> Engine::find_doubt(const Attempt& attempt, const Executed& executed,
                                          const RecordedInputs& inputs) const {
  if (current_key(attempt.step).hash() != attempt.key.hash())
    return Verdict{Reason::changed_meanwhile, attempt.profile.label};
  if (const std::string& path = attempt.watch->unsettled(); !path.empty())
    return Verdict{Reason::changed_meanwhile, path};
  if (const auto* compile = std::get_if<Compile>(&attempt.step);
      compile != nullptr && compile->spelling) {
    for (const auto& [file, text] : compile->spelling->files) {
      if (read_options_from_disk(file) != text)
        return Verdict{Reason::changed_meanwhile, file.string()};
    }
  }
  if (const Path tool = first_changed(attempt.profile.tools); !tool.empty())
    return Verdict{Reason::tool_changed, quote(tool.string())};
  if (executed.doubt || inputs.doubt) return executed.doubt ? executed.doubt : inputs.doubt;
  if (const Path file = first_unwritten(attempt.unwritten); !file.empty())
    return Verdict{Reason::output_unwritten, quote(file.string())};
  return std::nullopt;
}

/// A doubt replaces the attempt's verdict. The output of a planned step needs a place all the same,
/// and then gets an entry that no lookup will find.
Entry Engine::keep(Attempt& attempt, const Executed& executed) const {
  const Profile& profile = attempt.profile;
  const RecordedInputs inputs =
      record_inputs(executed.read, profile.read_as, attempt.folders, *attempt.watch);
  const auto doubt = find_doubt(attempt, executed, inputs);
  attempt.verdict = doubt.value_or(attempt.verdict);
  if (doubt && (doubt->reason == Reason::changed_meanwhile || !profile.given_output.empty()))
    return {};

  // Without working locks, another builder may have been quicker.
  if (policy_.waits_for_others) {
    const auto other = store_.own().find(profile.shelf, attempt.key.hash(), profile.roots).entry;
    if (take(attempt, other)) return *other;
  }

  if (policy_.use == Store::Use::load_in_place || !profile.given_output.empty())
    return add_to(store_, attempt, executed, inputs.record);
  Entry entry;
  const auto trouble =
      trouble_with([&] { entry = add_to(store_, attempt, executed, inputs.record); });
  if (!trouble) return entry;
  attempt.verdict = *trouble;
  std::call_once(spare_made_,
                 [&] { spare_.emplace(Store::Use::temporary, context_).prepare_for_writing(); });
  return add_to(*spare_, attempt, executed, inputs.record);
}

Entry Engine::add_to(const Store& store, Attempt& attempt, const Executed& executed,
                     const std::string& inputs) const {
  const Profile& profile = attempt.profile;
  const Workspace workspace(store.own());
  const Path output = workspace.entry() / profile.output_name;
  const bool moved = attempt.workspace && lies_in_any(executed.output, {attempt.how.scratch}) &&
                     ::rename(executed.output.c_str(), output.c_str()) == 0;
  if (!moved && is_file(executed.output)) copy_into_place(executed.output, output);
  keep_companions(workspace, executed.outcome,
                  first_unwritten(attempt.unwritten).empty() ? profile.side_files : Paths(),
                  profile.roots.installed);
  const bool silent = executed.outcome.out.empty() && executed.outcome.err.empty();
  Entry entry = store.add(profile.shelf, attempt.key, workspace,
                          {.output = profile.output_name,
                           .label = profile.label,
                           .inputs = lines_for_places_in(output, profile.roots.installed) + inputs,
                           .style = silent ? "" : style_,
                           .milliseconds = executed.cost.milliseconds},
                          /*reusable=*/attempt.verdict.is_miss());
  if (!held_.add(entry)) attempt.verdict = {Reason::changed_meanwhile, "the cache"};
  return entry;
}

void Engine::deliver(const Done& done, const Path& output) const {
  if (!done.built()) Log::relay(done.outcome.out + done.outcome.err);
  copy_into_place(held_.find(done.entry.output).value_or(done.entry).output, output);
}

std::int64_t Engine::expected_milliseconds(const Compile& compile) const {
  const CostHistory history(compile.source, store_.lasting());
  return history.total().value_or(Cost{unmeasured_milliseconds}).milliseconds;
}

Strings chosen_launcher(const Strings& given, const Context& context) {
  return given.empty() ? shell_words(context.environment.get("CUDAOP_LAUNCHER").value_or(""))
                       : given;
}

std::optional<Verdict> trouble_with(const std::function<void()>& work) {
  try {
    work();
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    return Verdict{Reason::trouble, error.cause()};
  } catch (const std::exception& error) {
    return Verdict{Reason::trouble, error.what()};
  }
  return std::nullopt;
}

}  // namespace cudaop::core
