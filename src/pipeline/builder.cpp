#include "pipeline/builder.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/cache_folder.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/log.hpp"
#include "cache/inputs.hpp"
#include "cache/key.hpp"
#include "cache/prune.hpp"
#include "pipeline/execute.hpp"

namespace cudaop::core {
namespace {

constexpr const char* other_folder = "set CUDAOP_CACHE_DIR to a folder of your own";

SearchedFolders searched_folders(const Step& step) {
  SearchedFolders folders{step.movable_dirs, step.fixed_dirs};
  for (const char* name : step.compiles()
                              ? std::vector{"CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"}
                              : std::vector{"LIBRARY_PATH"}) {
    append(folders.fixed, Environment::current().paths(name));
  }
  return folders;
}

bool on_noexec_mount(const Path& folder) {
  struct statvfs mount {};
  return ::statvfs(folder.c_str(), &mount) == 0 && (mount.f_flag & ST_NOEXEC) != 0;
}

}  // namespace

Builder::Builder(Options options) : options_(std::move(options)), cache_(usable_folder()) {
  options_.forbid_compiling =
      options_.forbid_compiling ||
      (options_.load_from_cache && Environment::current().flag("CUDAOP_NO_COMPILE"));
  for (const auto& layer : Environment::current().paths("CUDAOP_CACHE_LAYERS")) {
    // Naming a layer trusts its owner, but not everybody.
    struct stat status {};
    if (::stat(layer.c_str(), &status) == 0 && (status.st_mode & S_IWOTH) == 0 &&
        !on_noexec_mount(layer)) {
      layers_.emplace_back(absolute_path(layer), Cache::Access::read_only);
    } else {
      log::warning(
          "passed over " + layer.string() +
          " in CUDAOP_CACHE_LAYERS: it is missing, writable by everybody, or on a noexec mount");
    }
  }
  if (options_.launcher.empty())
    options_.launcher = shell_words(Environment::current().get("CUDAOP_LAUNCHER").value_or(""));
}

Path Builder::usable_folder() {
  const Environment& environment = Environment::current();
  if (!options_.load_from_cache && environment.flag("CUDAOP_NO_CACHE"))
    return stand_in_.emplace(system_temporary_folder()).path();
  Path folder = cache_folder(environment);
  const auto unwritable = prepare_cache_folder(folder);
  auto untrusted = why_untrusted(folder, environment);
  if (!untrusted) untrusted = why_untrusted(folder / "v1", environment);
  if (!options_.load_from_cache) {
    if (!untrusted && !unwritable) return folder;
    log::detail("not using the cache " + folder.string() + ": " +
                (untrusted ? "it " + *untrusted : *unwritable));
    return stand_in_.emplace(system_temporary_folder()).path();
  }
  if (untrusted) {
    throw Error(Failure::cache,
                "the cache " + folder.string() + " " + *untrusted + ", whose code would run as you",
                std::string(other_folder) + ", or set CUDAOP_CACHE_SHARED=1 if you trust them");
  }
  if (on_noexec_mount(folder)) {
    throw Error(Failure::cache,
                "the cache " + folder.string() +
                    " is on a noexec mount, from which no library can be loaded",
                "set CUDAOP_CACHE_DIR to a folder on another mount");
  }
  return folder;
}

void Builder::prepare_for_writing() const {
  const Path folder = cache_.root().parent_path();
  if (const auto reason = prepare_cache_folder(folder)) {
    throw Error(Failure::cache, "cannot write to the cache " + folder.string() + ": " + *reason,
                other_folder);
  }
  cache_.prepare();
}

Builder::Result Builder::obtain(const Step& step, const std::string& output_name,
                                const std::function<void()>& on_start) const {
  const Shelf shelf = step.kind == Step::Kind::link ? Shelf::libraries : Shelf::objects;
  const std::string label = step.compiles() ? name_of(step.inputs[0]) : output_name;
  Sightings sightings;
  for (int attempt = 1;; ++attempt) {
    Key key = key_of(step, output_name);
    Cache::Lookup lookup = cache_.find(shelf, key.hash(), step.movable_dirs);
    for (auto layer = layers_.begin(); !lookup.entry && layer != layers_.end(); ++layer) {
      lookup.entry = layer->find(shelf, key.hash(), step.movable_dirs).entry;
    }
    if (lookup.entry) {
      log::detail(label + " is in the cache");
      return {std::move(*lookup.entry), false};
    }
    const std::string why =
        lookup.change.empty() ? explain_new_key(cache_, step, label, key) : lookup.change;
    if (options_.forbid_compiling) {
      throw Error(Failure::compile_forbidden,
                  label + " is not in the cache (" + why + "), and compiling is forbidden",
                  "fill the cache " + cache_.root().parent_path().string() +
                      " beforehand, or allow compiling (CUDAOP_NO_COMPILE, no_compile)");
    }
    prepare_for_writing();
    const FileLock lock(cache_.lock_file(key.hash()), label);
    if ((lookup = cache_.find(shelf, key.hash(), step.movable_dirs)).entry)
      return {std::move(*lookup.entry), false};

    log::detail("building " + label + ": " + why);
    if (on_start) on_start();
    const Workspace workspace(cache_.work_folder());
    const std::int64_t started = begin_watching_inputs();
    const Executed executed =
        execute(step, options_.launcher, workspace.path(), workspace.entry() / output_name, label);
    RecordedInputs inputs =
        record_inputs(executed.read, step.compiles(), searched_folders(step), started, sightings);
    if (!executed.untrackable.empty()) inputs.untrackable = executed.untrackable;
    if (key_of(step, output_name).hash() != key.hash()) inputs.unsettled = step.inputs[0].string();
    if (!inputs.unsettled.empty()) {
      if (attempt == 4) {
        throw Error(Failure::compile,
                    inputs.unsettled + " keeps changing while " + label + " is built",
                    "build again when it is no longer being written");
      }
      log::note(inputs.unsettled + " changed while " + label + " was built; building it again");
      sightings = std::move(inputs.sightings);
      continue;
    }

    log::relay(executed.log);
    // Without working locks, another builder may have been quicker.
    if ((lookup = cache_.find(shelf, key.hash(), step.movable_dirs)).entry)
      return {std::move(*lookup.entry), true};
    if (!executed.log.empty()) write_file(workspace.entry() / "log", executed.log);
    if (!inputs.untrackable.empty())
      log::warning(label + " will be built every time: cannot track " + quote(inputs.untrackable));
    const std::string filed_under =
        inputs.untrackable.empty() ? key.hash() : hash_text(random_name());
    Entry entry = cache_.publish(shelf, filed_under, workspace, output_name, label, inputs.record);
    note_key(cache_, label, key);
    keep_within_limits(cache_, entry);
    return {std::move(entry), true};
  }
}

void deliver(const Builder::Result& result, const Path& output) {
  if (!result.built) log::relay(read_file(result.entry.folder / "log").value_or(""));
  copy_into_place(result.entry.output, output);
}

}  // namespace cudaop::core
