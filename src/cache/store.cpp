#include "cache/store.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <cstring>

#include "base/cache_folder.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "cache/prune.hpp"

namespace cudaop::core {
namespace {

constexpr const char* other_folder = "set CUDAOP_CACHE_DIR to a folder of your own";

bool on_noexec_mount(const Path& folder) {
  struct statvfs mount {};
  return ::statvfs(folder.c_str(), &mount) == 0 && (mount.f_flag & ST_NOEXEC) != 0;
}

/// Holds the key that a file of this name was last built with.
Path note_file(const Cache& cache, const std::string& label) {
  return cache.root() / "notes" / hash_text(label);
}

}  // namespace

Store::Store(Use use, const Context& context) : own_(usable_folder(use, context), context) {
  for (const auto& layer : context.environment.paths("CUDAOP_CACHE_LAYERS")) {
    // Naming a layer trusts its owner, but not everybody.
    struct stat status {};
    if (::stat(layer.c_str(), &status) == 0 && (status.st_mode & S_IWOTH) == 0 &&
        !on_noexec_mount(layer)) {
      layers_.emplace_back(absolute_path(layer), context, Cache::Access::read_only);
    } else {
      context.log.warning(
          "passed over " + layer.string() +
          " in CUDAOP_CACHE_LAYERS: it is missing, writable by everybody, or on a noexec mount");
    }
  }
}

Path Store::usable_folder(Use use, const Context& context) {
  if (use == Use::temporary ||
      (use == Use::copy_out && context.environment.flag("CUDAOP_NO_CACHE")))
    return stand_in_.emplace(context.temporary_folder).path();
  const Path& folder = context.cache_folder;
  const auto unwritable = prepare_cache_folder(folder, context.environment);
  const auto untrusted = why_untrusted(folder, context.environment);
  if (use == Use::copy_out) {
    if (!untrusted && !unwritable) return folder;
    context.log.detail("not writing to the cache " + folder.string() + ": " +
                       (untrusted ? "it " + *untrusted : *unwritable));
    if (!untrusted) layers_.emplace_back(folder, context, Cache::Access::read_only);
    return stand_in_.emplace(context.temporary_folder).path();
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

Cache::Lookup Store::find(Shelf shelf, const Key& key, const Roots& roots,
                          const std::string& style) const {
  Confirmed confirmed(own_.root() / "facts/confirmed");
  Cache::Lookup lookup = own_.find(shelf, key.hash(), roots, style, &confirmed);
  for (auto layer = layers_.begin(); !lookup.entry && layer != layers_.end(); ++layer)
    lookup.entry = layer->find(shelf, key.hash(), roots, style, &confirmed).entry;
  confirmed.save();
  return lookup;
}

Verdict Store::explain_miss(const Cache::Lookup& lookup, const Key& key, const std::string& label,
                            const std::string& inputs_name) const {
  if (lookup.change) return *lookup.change;
  return explain_new_key(split(read_file(note_file(own_, label), 4096).value_or(""), "\n"), key,
                         inputs_name);
}

void Store::prepare_for_writing() const {
  const Path folder = own_.root().parent_path();
  if (const auto reason = prepare_cache_folder(folder, own_.context().environment))
    throw Error(Failure::cache, "cannot write to the cache " + folder.string() + ": " + *reason,
                other_folder);
  own_.prepare();
}

Entry Store::add(Shelf shelf, const Key& key, const Workspace& workspace, const Entry& entry,
                 bool reusable) const {
  Entry added =
      own_.publish(shelf, reusable ? key.hash() : hash_text(random_name()), workspace, entry);
  replace_file(note_file(own_, entry.label), join(key.parts(), "\n"));
  keep_within_limits(own_, shelf, added.folder);
  return added;
}

std::string hash_input(const Path& file) {
  if (const auto hash = is_file(file) ? hash_file(file) : std::nullopt) return *hash;
  throw Error(
      Failure::input,
      "cannot read " + file.string() + ": " +
          (file_status(file.c_str()) && !is_file(file) ? "it is not a file" : std::strerror(errno)),
      "check the path and its permissions");
}

}  // namespace cudaop::core
