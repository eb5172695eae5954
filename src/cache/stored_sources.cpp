#include "cache/stored_sources.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cache_folder.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "cache/prune.hpp"

namespace cudaop::core {

StoredSources::StoredSources(const SourceTexts& texts, const Context& context) {
  if (texts.empty()) return;
  Strings contents;
  for (const auto& [name, text] : texts) {
    if (name.empty() || name[0] == '/' || has(split(name, "/"), "..")) {
      throw Error(Failure::input, quote(name) + " cannot be the name of a source's text",
                  "use a relative name without '..', as in op.cu");
    }
    append(contents, {name, hash_text(text)});
  }
  const Cache cache(context.cache_folder, context);
  folder_ = cache.shelf(Shelf::sources) / hash_list(contents);
  const bool writable = !prepare_cache_folder(context.cache_folder, context.environment);
  if (why_untrusted(context.cache_folder, context.environment) ||
      (!writable && !is_folder(folder_))) {
    folder_ = stand_in_.emplace(context.temporary_folder).path();
  }
  ::utimensat(AT_FDCWD, folder_.c_str(), nullptr, 0);
  const auto hold = [&](const Path& folder) {
    in_use_ = Descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    ::flock(in_use_.get(), LOCK_SH);
  };
  hold(folder_);
  if (!in_use_ || !is_folder(folder_)) {
    // All at once, so that no builder sees a file change under it because another was as quick.
    cache.prepare();
    const Workspace workspace(cache);
    for (const auto& [name, text] : texts) replace_file(workspace.entry() / name, text);
    make_folders(folder_.parent_path());
    hold(workspace.entry());
    if (::rename(workspace.entry().c_str(), folder_.c_str()) != 0) hold(folder_);
    keep_within_limits(cache, Shelf::sources, folder_);
  }
  for (const auto& [name, text] : texts) update_file(folder_ / name, text);
}

}  // namespace cudaop::core
